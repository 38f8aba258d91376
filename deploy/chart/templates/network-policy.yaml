{{- if and .Values.networkPolicy.enabled (.Capabilities.APIVersions.Has "networking.k8s.io/v1") (not .Values.shadow.enabled) }}
# The open port checks no caller, and its metrics name every quota and Reservation.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "berth.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "berth.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "berth.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
  - ports: [{protocol: TCP, port: {{ .Values.ports.secure }}}]
  {{- /* A rule without peers would admit everyone. */}}
  {{- if and .Values.ports.open .Values.networkPolicy.openPortFrom }}
  - ports: [{protocol: TCP, port: {{ .Values.ports.open }}}]
    from: {{ toJson .Values.networkPolicy.openPortFrom }}
  {{- end }}
{{- end }}
