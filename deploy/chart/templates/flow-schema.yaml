{{- $newest := "" }}
{{- range list "v1beta1" "v1beta2" "v1beta3" "v1" }}
{{- $version := print "flowcontrol.apiserver.k8s.io/" . }}
{{- if $.Capabilities.APIVersions.Has $version }}{{ $newest = $version }}{{ end }}
{{- end }}
{{- if and .Values.flowSchema.enabled $newest (not .Values.shadow.enabled) }}
{{- $name := include "berth.name" . }}
# Kubernetes does this only for the accounts of kube-system. Any other account's renewals
# wait in one queue with its binds, and a burst of those can cost the leader its Lease.
apiVersion: {{ $newest }}
kind: FlowSchema
metadata:
  name: {{ $name }}-lease
  labels: {{- include "berth.labels" . | nindent 4 }}
spec:
  priorityLevelConfiguration: {name: leader-election}
  matchingPrecedence: 150
  distinguisherMethod: {type: ByUser}
  rules:
  - subjects:
    - kind: ServiceAccount
      serviceAccount: {namespace: {{ .Release.Namespace | quote }}, name: {{ $name }}}
    resourceRules:
    - apiGroups: [coordination.k8s.io]
      resources: [leases]
      namespaces: [{{ .Values.lease.namespace | quote }}]
      verbs: [create, get, update]
{{- end }}
