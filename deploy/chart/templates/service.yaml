{{- if not .Values.shadow.enabled }}
# Lets Prometheus find each replica, ready or not.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "berth.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "berth.labels" . | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "berth.selector" . | nindent 4 }}
  ports:
  - {name: https, protocol: TCP, port: {{ .Values.ports.secure }}, targetPort: https}
  {{- if .Values.ports.open }}
  - {name: http, protocol: TCP, port: {{ .Values.ports.open }}, targetPort: http}
  {{- end }}
{{- if .Values.serviceMonitor.enabled }}
{{- if not .Values.ports.open }}
{{- fail "serviceMonitor scrapes the open port, so ports.open must not be 0" }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "berth.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (dict) .Values.serviceMonitor.labels (include "berth.labels" . | fromYaml) | toYaml | nindent 4 }}
spec:
  # The dashboard and the alerts select job="berth".
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {{- include "berth.selector" . | nindent 6 }}
  endpoints:
  - port: http
{{- end }}
{{- end }}
