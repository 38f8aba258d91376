{{- if .Values.config }}
{{- if ne (join "," .Values.schedulerNames) "berth" }}
{{- fail "schedulerNames cannot be used with config: name the configuration's profiles instead" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "berth.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "berth.labels" . | nindent 4 }}
data:
  config.yaml: {{ include "berth.config" . | quote }}
{{- end }}
