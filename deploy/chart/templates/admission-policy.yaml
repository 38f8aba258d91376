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
  # Whoever may bind pods in all namespaces is a scheduler or an administrator.
  - name: scheduler
    expression: authorizer.group("").resource("pods").subresource("binding").check("create").allowed()
  {{- if .Values.devicePluginAdaption }}
  - name: changedForPlugins
    expression: >-
      [
      "scheduling.koordinator.sh/bind-timestamp",
      "scheduling.koordinator.sh/gpu-minors",
      "predicate-time",
      "huawei.com/npu-core",
      "huawei.com/Ascend310P",
      "CAMBRICON_DSMLU_ASSIGHED",
      "CAMBRICON_DSMLU_PROFILE",
      "metax-tech.com/gpu-devices-allocated"
      ].filter(key, variables.after[?key] != variables.before[?key]) +
      ["hami.io/vgpu-node"].filter(key, object.metadata.?labels.orValue({})[?key] !=
      (oldObject == null ? {} : oldObject.metadata.?labels.orValue({}))[?key])
  # A plugin that marks the pods it has served may edit pods in all namespaces. So may the
  # controllers that create pods from tenants' templates, which is why only updates count.
  - name: plugin
    expression: >-
      oldObject != null && ["patch", "update"].exists(verb,
      authorizer.group("").resource("pods").subresource(request.?subResource.orValue("")).check(verb).allowed())
  {{- end }}
  validations:
  - expression: size(variables.changed) == 0 || variables.scheduler
    messageExpression: '"only the scheduler may set, change or remove the annotation " + variables.changed[0]'
    reason: Forbidden
  # These say how many of the cards in device-allocated count, and a pod is given its cards before its node.
  - expression: >-
      (oldObject == null ? request.kind.kind == "Pod" : size(oldObject.spec.?schedulingGates.orValue([])) > 0) ||
      ["scheduling.koordinator.sh/device-allocate-hint", "scheduling.koordinator.sh/device-joint-allocate"]
      .all(key, variables.after[?key] == variables.before[?key]) ||
      variables.scheduler
    message: the device hints of a pod can change only while it has a scheduling gate
    reason: Forbidden
  {{- if .Values.devicePluginAdaption }}
  - expression: size(variables.changedForPlugins) == 0 || variables.scheduler || variables.plugin
    messageExpression: '"only the scheduler and device plugins may set, change or remove " + variables.changedForPlugins[0]'
    reason: Forbidden
  {{- end }}
---
{{ include "berth.policyBinding" (list . "annotations") }}
{{- end }}
