{{- $name := include "berth.name" . -}}
# For those who run the berth command. It is bound to nobody.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-viewer
  labels: {{- include "berth.labels" . | nindent 4 }}
rules:
{{ .Files.Get "rules/read.yaml" -}}
# What the API server would add to a pod that is only proposed.
- apiGroups: [""]
  resources: [limitranges]
  verbs: [list]
- apiGroups: [node.k8s.io]
  resources: [runtimeclasses]
  verbs: [list]
- apiGroups: [resource.k8s.io]
  resources: [resourceclaimtemplates]
  verbs: [list]
# Who has evicted a job's pods, and why.
- apiGroups: [""]
  resources: [events]
  verbs: [list, watch]
# The lease leads to the scheduler's pod, and the pod to its configuration.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, list]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [{{ $name }}]
  verbs: [get]
---
# For those who read the secure port. It is bound to nobody.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-monitor
  labels: {{- include "berth.labels" . | nindent 4 }}
rules:
- nonResourceURLs: [/configz, /debug/apis/v1/*, /metrics, /metrics/resources, /metrics/slis]
  verbs: [get]
