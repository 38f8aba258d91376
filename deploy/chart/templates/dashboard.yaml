{{- with .Values.dashboard }}
{{- if .enabled }}
{{- $name := printf "%s-dashboard" (include "berth.name" $) }}
{{- /* With the scheduler's name, its Service, budget and policy would select these pods too. */}}
{{- $selector := dict "app.kubernetes.io/name" "berth-dashboard" "app.kubernetes.io/instance" $.Release.Name }}
{{- $labels := merge (dict) $selector (include "berth.labels" $ | fromYaml) }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{ toJson $labels }}
{{- /* It reads what the berth command does, and has the cluster check its readers. */}}
{{- range $suffix, $role := dict "viewer" (printf "%s-viewer" (include "berth.name" $)) "reviews" "system:auth-delegator" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}-{{ $suffix }}
  labels: {{ toJson $labels }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote $role }}}
subjects:
- {kind: ServiceAccount, namespace: {{ $.Release.Namespace | quote }}, name: {{ $name }}}
{{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{ toJson $labels }}
spec:
  selector: {{ toJson $selector }}
  ports:
  - {name: https, protocol: TCP, port: 443, targetPort: https}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{ toJson $labels }}
spec:
  replicas: 1
  selector:
    matchLabels: {{ toJson $selector }}
  template:
    metadata:
      labels: {{ toJson $labels }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "berth.pod" $ | nindent 6 }}
      containers:
      - name: dashboard
        {{- include "berth.container" $ | nindent 8 }}
        command: [/berth]
        args:
        - dashboard
        - --authenticate
        - --address=0.0.0.0
        - --port=8443
        - {{ print "--lease-namespace=" $.Values.lease.namespace | quote }}
        {{- if .tlsSecret }}
        - --tls-cert-file=/etc/berth/tls/tls.crt
        - --tls-private-key-file=/etc/berth/tls/tls.key
        {{- end }}
        ports:
        - {name: https, protocol: TCP, containerPort: 8443}
        # The page is served once the cluster has been read.
        readinessProbe:
          httpGet: {path: /, port: https, scheme: HTTPS}
          periodSeconds: 5
          timeoutSeconds: 5
        resources: {{ toJson .resources }}
      {{- if .tlsSecret }}
        volumeMounts:
        - {name: tls, mountPath: /etc/berth/tls, readOnly: true}
      volumes:
      - name: tls
        secret: {secretName: {{ quote .tlsSecret }}}
      {{- end }}
{{- end }}
{{- end }}
