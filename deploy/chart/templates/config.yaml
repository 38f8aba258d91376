{{- if include "berth.config" . }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "berth.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "berth.labels" . | nindent 4 }}
data:
  config.yaml: {{ include "berth.config" . | quote }}
{{- end }}
