{{- if include "berth.admissionPolicies" . }}
{{- $prefix := "quota.scheduling.koordinator.sh/" }}
{{- /* A quantity that is not negative, as a JSON string or number. */}}
{{- $quantity := `("\+?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?"|(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?)` }}
{{- $entry := printf `\s*"[^"\\]+"\s*:\s*%s\s*` $quantity }}
# What koord-manager's webhooks refuse, as far as one object shows it. Each rule looks
# only at what an edit changes, so a quota that was stored before stays writable.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ include "berth.name" . }}-quotas
  labels: {{- include "berth.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups: [scheduling.sigs.k8s.io]
      apiVersions: [v1alpha1]
      operations: [CREATE, UPDATE]
      resources: [elasticquotas]
  variables:
  - name: min
    expression: "object.?spec.?min.orValue({})"
  - name: max
    expression: "object.?spec.?max.orValue({})"
  - name: sameSpec
    expression: "oldObject != null && variables.min == oldObject.?spec.?min.orValue({}) && variables.max == oldObject.?spec.?max.orValue({})"
  - name: negative
    expression: >-
      variables.min.filter(name, quantity(string(variables.min[name])).isLessThan(quantity("0"))).map(name, "spec.min[" + name + "]") +
      variables.max.filter(name, quantity(string(variables.max[name])).isLessThan(quantity("0"))).map(name, "spec.max[" + name + "]")
  - name: aboveMax
    expression: >-
      variables.min.filter(name, !(name in variables.max) ||
      quantity(string(variables.min[name])).isGreaterThan(quantity(string(variables.max[name]))))
  - name: used
    expression: "oldObject == null ? {} : oldObject.?status.?used.orValue({})"
  - name: belowUse
    expression: >-
      variables.used.filter(name,
      object.metadata.?annotations[?"{{ $prefix }}max-strict-check-resource-keys"].orValue("").contains('"' + name + '"') &&
      (!(name in variables.max) || quantity(string(variables.max[name])).isLessThan(quantity(string(variables.used[name])))))
  - name: weight
    expression: object.metadata.?annotations[?"{{ $prefix }}shared-weight"].orValue("")
  validations:
  - expression: variables.sameSpec || size(variables.negative) == 0
    messageExpression: variables.negative[0] + " must not be negative"
  - expression: variables.sameSpec || size(variables.aboveMax) == 0
    messageExpression: '"spec.max must list " + variables.aboveMax[0] + ", with no less than spec.min"'
  - expression: variables.sameSpec || size(variables.belowUse) == 0
    messageExpression: '"spec.max must list " + variables.belowUse[0] + ", with no less than status.used, since max-strict-check-resource-keys names it"'
  - expression: >-
      oldObject != null && variables.weight == oldObject.metadata.?annotations[?"{{ $prefix }}shared-weight"].orValue("") ||
      variables.weight.matches(r'^\s*(null|\{(\s*|{{ $entry }}(,{{ $entry }})*)\})?\s*$')
    message: 'the annotation {{ $prefix }}shared-weight must be JSON like {"cpu": "4"}, with no negative amount'
  - expression: >-
      oldObject == null ||
      object.metadata.?labels[?"{{ $prefix }}tree-id"].orValue("") == oldObject.metadata.?labels[?"{{ $prefix }}tree-id"].orValue("")
    message: the label {{ $prefix }}tree-id cannot be changed
---
{{ include "berth.policyBinding" (list . "quotas") }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ include "berth.name" . }}-built-in-quotas
  labels: {{- include "berth.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups: [scheduling.sigs.k8s.io]
      apiVersions: [v1alpha1]
      operations: [UPDATE, DELETE]
      resources: [elasticquotas]
  matchConditions:
  - name: built-in
    expression: >-
      request.namespace == {{ include "berth.quotaNamespace" . | quote }} &&
      oldObject.metadata.name in ["koordinator-root-quota", "koordinator-system-quota", "koordinator-default-quota"]
  validations:
  # Otherwise their namespace could never be deleted.
  - expression: request.operation != "DELETE" || has(namespaceObject.metadata.deletionTimestamp)
    message: a built-in quota cannot be deleted
    reason: Forbidden
  - expression: >-
      request.operation == "DELETE" || object.metadata.name == "koordinator-default-quota" ||
      object.?spec.?min.orValue({}) == oldObject.?spec.?min.orValue({}) && object.?spec.?max.orValue({}) == oldObject.?spec.?max.orValue({}) &&
      ["{{ $prefix }}parent", "{{ $prefix }}is-parent"].all(key, object.metadata.?labels[?key] == oldObject.metadata.?labels[?key]) &&
      object.metadata.?annotations[?"{{ $prefix }}namespaces"] == oldObject.metadata.?annotations[?"{{ $prefix }}namespaces"]
    message: the spec, the place in the tree and the namespaces of the root and system quotas cannot be changed
    reason: Forbidden
---
{{ include "berth.policyBinding" (list . "built-in-quotas") }}
---
# The label is checked against the quota's min when the pod is placed.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ include "berth.name" . }}-preemptible
  labels: {{- include "berth.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    # A status update can change labels.
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [UPDATE]
      resources: [pods, pods/status]
  validations:
  - expression: object.metadata.?labels[?"{{ $prefix }}preemptible"] == oldObject.metadata.?labels[?"{{ $prefix }}preemptible"]
    message: the label {{ $prefix }}preemptible cannot be set, changed or removed once the pod exists
    reason: Forbidden
---
{{ include "berth.policyBinding" (list . "preemptible") }}
{{- end }}
