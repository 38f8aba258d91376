{{- if include "berth.admissionPolicies" . }}
{{- $name := include "berth.name" . }}
# Berth rebuilds its books from these annotations, so a pod's owner must not edit them.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}-annotations
  labels: {{- include "berth.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    # A status update can change annotations, and a Binding's are copied to its pod.
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [CREATE, UPDATE]
      resources: [pods, pods/status, pods/binding, bindings]
  matchConditions:
  - name: not-berth
    expression: request.userInfo.username != "system:serviceaccount:{{ .Release.Namespace }}:{{ $name }}"
  variables:
  - name: after
    expression: "object.metadata.?annotations.orValue({})"
  - name: before
    expression: "oldObject == null ? {} : oldObject.metadata.?annotations.orValue({})"
  - name: changed
    expression: >-
      [
      "scheduling.koordinator.sh/reservation-allocated",
      "berth.dev/reservation-charged",
      "scheduling.koordinator.sh/device-allocated",
      "scheduling.koordinator.sh/resource-status",
      "scheduling.koordinator.sh/bind-gang-group-id",
      "scheduling.koordinator.sh/bind-gang-member-count",
      "internal.scheduling.koordinator.sh/bind-gang-group-id",
      "internal.scheduling.koordinator.sh/bind-gang-member-count"
      ].filter(key, variables.after[?key] != variables.before[?key])
  validations:
  # Whoever may bind pods in all namespaces is a scheduler or an administrator.
  - expression: >-
      size(variables.changed) == 0 ||
      authorizer.group("").resource("pods").subresource("binding").check("create").allowed()
    messageExpression: '"only the scheduler may set, change or remove the annotation " + variables.changed[0]'
    reason: Forbidden
  # These say how many of the cards in device-allocated count.
  - expression: >-
      oldObject == null || oldObject.spec.?nodeName.orValue("") == "" ||
      ["scheduling.koordinator.sh/device-allocate-hint", "scheduling.koordinator.sh/device-joint-allocate"]
      .all(key, variables.after[?key] == variables.before[?key]) ||
      authorizer.group("").resource("pods").subresource("binding").check("create").allowed()
    message: the device hints of a pod that has a node cannot change
    reason: Forbidden
---
{{ include "berth.policyBinding" (list . "annotations") }}
{{- end }}
