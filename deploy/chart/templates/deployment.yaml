{{- if not .Values.shadow.enabled }}
{{- $name := include "berth.name" . }}
{{- $config := include "berth.config" . }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "berth.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "berth.selector" . | nindent 6 }}
  strategy:
    # A replica goes only once its successor is in sync with the cluster.
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    metadata:
      labels: {{- include "berth.labels" . | nindent 8 }}
      annotations:
        # The file is read once, so a change must restart the pods.
        checksum/config: {{ $config | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      priorityClassName: {{ .Values.priorityClassName | quote }}
      {{- include "berth.pod" . | nindent 6 }}
      affinity:
        {{- if .Values.affinity }}
        {{- toYaml .Values.affinity | nindent 8 }}
        {{- else }}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            podAffinityTerm:
              topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {{- include "berth.selector" . | nindent 18 }}
        {{- end }}
      containers:
      - name: scheduler
        {{- include "berth.container" . | nindent 8 }}
        command: [/berth-scheduler]
        args:
        {{- if $config }}
        - --config=/etc/berth/config.yaml
        {{- else }}
        - {{ print "--scheduler-names=" (join "," .Values.schedulerNames) | quote }}
        {{- end }}
        - --leader-elect=true
        - {{ print "--leader-elect-resource-namespace=" .Values.lease.namespace | quote }}
        - {{ print "--leader-elect-resource-name=" .Values.lease.name | quote }}
        - --secure-port={{ .Values.ports.secure }}
        - --port={{ .Values.ports.open }}
        - --authentication-skip-lookup=true
        {{- if .Values.devicePluginAdaption }}
        - --feature-gates=DevicePluginAdaption=true
        {{- end }}
        {{- range .Values.extraArgs }}
        - {{ quote . }}
        {{- end }}
        ports:
        - {name: https, protocol: TCP, containerPort: {{ .Values.ports.secure }}}
        {{- if .Values.ports.open }}
        - {name: http, protocol: TCP, containerPort: {{ .Values.ports.open }}}
        {{- end }}
        livenessProbe:
          httpGet: {path: /livez, port: https, scheme: HTTPS}
          initialDelaySeconds: 10
          timeoutSeconds: 10
          failureThreshold: 6
        readinessProbe:
          httpGet: {path: /readyz, port: https, scheme: HTTPS}
          periodSeconds: 5
          timeoutSeconds: 5
        resources: {{ toJson .Values.resources }}
      {{- if $config }}
        volumeMounts:
        - {name: config, mountPath: /etc/berth, readOnly: true}
      volumes:
      - name: config
        configMap: {name: {{ $name }}}
      {{- end }}
{{- end }}
