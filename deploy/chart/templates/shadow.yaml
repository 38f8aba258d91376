{{- if .Values.shadow.enabled }}
{{- $name := printf "%s-shadow" (include "berth.name" .) }}
{{- $config := include "berth.config" . }}
{{- $selector := dict "app.kubernetes.io/name" "berth-shadow" "app.kubernetes.io/instance" .Release.Name }}
{{- $labels := merge (dict) $selector (include "berth.labels" . | fromYaml) }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ toJson $labels }}
---
# This is its only role, which has no verb but get, list and watch.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ include "berth.name" . }}-viewer}
subjects:
- {kind: ServiceAccount, namespace: {{ .Release.Namespace | quote }}, name: {{ $name }}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ toJson $labels }}
spec:
  replicas: 1
  selector:
    matchLabels: {{ toJson $selector }}
  template:
    metadata:
      labels: {{ toJson $labels }}
      annotations: {{ merge (dict "checksum/config" (sha256sum $config)) .Values.podAnnotations | toJson }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "berth.pod" . | nindent 6 }}
      containers:
      - name: shadow
        {{- include "berth.container" . | nindent 8 }}
        command: [/berth]
        args:
        - shadow
        - --find-config=false
        {{- if $config }}
        - --config=/etc/berth/config.yaml
        {{- end }}
        {{- with .Values.shadow.schedulerNames }}
        - {{ print "--scheduler-names=" (join "," .) | quote }}
        {{- end }}
        - {{ print "--min-duration=" .Values.shadow.minDuration | quote }}
        - --metrics-address=:10251
        ports:
        - {name: http, protocol: TCP, containerPort: 10251}
        # Metrics are served once the cluster has been read.
        readinessProbe:
          httpGet: {path: /metrics, port: http}
          periodSeconds: 5
          timeoutSeconds: 5
        resources: {{ toJson .Values.resources }}
      {{- if $config }}
        volumeMounts:
        - {name: config, mountPath: /etc/berth, readOnly: true}
      volumes:
      - name: config
        configMap: {name: {{ include "berth.name" . }}}
      {{- end }}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ merge (dict) .Values.serviceMonitor.labels $labels | toJson }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {{ toJson $selector }}
  podMetricsEndpoints:
  - port: http
{{- end }}
{{- end }}
