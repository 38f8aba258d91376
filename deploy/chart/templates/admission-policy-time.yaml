{{- if include "berth.admissionPolicies" . }}
# A pod is let into held room for what it says of its run time. Berth remembers that, but its
# next leader has only the pod to go by.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ include "berth.name" . }}-run-time
  labels: {{- include "berth.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    # A status update can change labels and annotations.
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [UPDATE]
      resources: [pods, pods/status]
  matchConditions:
  - name: yields
    expression: >-
      has(oldObject.spec.nodeName) &&
      (oldObject.metadata.?annotations[?"berth.dev/run-time"].hasValue() ||
      oldObject.metadata.?labels[?"berth.dev/interruptible"].orValue("").lowerAscii() == "true")
  validations:
  - expression: >-
      object.metadata.?annotations[?"berth.dev/run-time"] == oldObject.metadata.?annotations[?"berth.dev/run-time"] &&
      ["berth.dev/interruptible", "scheduling.koordinator.sh/disable-preemptible"].all(key,
      object.metadata.?labels[?key] == oldObject.metadata.?labels[?key])
    message: >-
      this pod has its node on the strength of berth.dev/run-time or berth.dev/interruptible,
      so those and scheduling.koordinator.sh/disable-preemptible cannot be changed
    reason: Forbidden
---
{{ include "berth.policyBinding" (list . "run-time") }}
---
# Likewise, a booking's room may be booked for others from its end on.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ include "berth.name" . }}-bookings
  labels: {{- include "berth.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups: [scheduling.koordinator.sh]
      apiVersions: [v1alpha1]
      operations: [UPDATE]
      resources: [reservations]
  variables:
  - name: starts
    expression: >-
      [dyn(oldObject), dyn(object)].map(r, r.metadata.?annotations[?"berth.dev/start-time"]
      .or(r.?spec.?template.?metadata.?annotations[?"berth.dev/start-time"]).orValue(""))
  validations:
  - expression: >-
      variables.starts[0] == "" || oldObject.?status.?phase.orValue("") != "Available" ||
      variables.starts[0] == variables.starts[1] && object.spec.?ttl == oldObject.spec.?ttl && object.spec.?expires == oldObject.spec.?expires
    message: the times of a booking that has started cannot be changed. Delete it to end it, and make another to go on
    reason: Forbidden
---
{{ include "berth.policyBinding" (list . "bookings") }}
{{- end }}
