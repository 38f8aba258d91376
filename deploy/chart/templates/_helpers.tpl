{{- define "berth.name" -}}
{{- ternary .Release.Name (printf "%s-berth" .Release.Name) (contains "berth" .Release.Name) -}}
{{- end }}

{{- define "berth.selector" -}}
app.kubernetes.io/name: berth
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "berth.labels" -}}
{{ include "berth.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The configuration file, or nothing if flags say it all. */}}
{{- define "berth.config" -}}
{{- $args := dict }}
{{- range $name := list "isolateTenants" "systemNamespaces" "fairShareHalfLife" }}
  {{- $value := index $.Values $name }}
  {{- if not (kindIs "invalid" $value) }}
    {{- if $.Values.config }}{{ fail (print $name " cannot be used with config: give it in the args of the pluginConfig entry Berth instead") }}{{ end }}
    {{- $_ := set $args $name $value }}
  {{- end }}
{{- end }}
{{- if .Values.config }}
  {{- if ne (join "," .Values.schedulerNames) "berth" }}
    {{- fail "schedulerNames cannot be used with config: name the configuration's profiles instead" }}
  {{- end }}
  {{- if kindIs "string" .Values.config }}{{ .Values.config }}{{ else }}{{ toYaml .Values.config }}{{ end }}
{{- else if $args -}}
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
{{- range .Values.schedulerNames }}
- schedulerName: {{ quote . }}
  pluginConfig: [{name: Berth, args: {{ toJson $args }}}]
{{- end }}
{{- end }}
{{- end }}

{{/* Not empty if admission policies are wanted and served. Without a cluster to ask, Helm knows versions but not kinds. */}}
{{- define "berth.admissionPolicies" -}}
{{- $served := or (.Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy") (semverCompare ">=1.30-0" .Capabilities.KubeVersion.Version) }}
{{- if and .Values.admissionPolicy.enabled $served (not .Values.shadow.enabled) }}true{{ end }}
{{- end }}

{{/* Puts a policy in force. It takes the chart's context and the end of the policy's name. */}}
{{- define "berth.policyBinding" -}}
{{- $name := printf "%s-%s" (include "berth.name" (first .)) (last .) -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels: {{- include "berth.labels" (first .) | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}

{{/* Where the configuration keeps the built-in quotas. */}}
{{- define "berth.quotaNamespace" -}}
{{- $namespace := "koordinator-system" }}
{{- range (include "berth.config" . | fromYaml).profiles }}
  {{- range .pluginConfig }}
    {{- if eq (toString .name) "ElasticQuota" }}{{ $namespace = (.args).quotaGroupNamespace | default $namespace }}{{ end }}
  {{- end }}
{{- end }}
{{- $namespace }}
{{- end }}

{{/* What the pods of the scheduler, the dashboard and the shadow have in common. */}}
{{- define "berth.pod" -}}
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
nodeSelector: {{ toJson .Values.nodeSelector }}
tolerations: {{ toJson .Values.tolerations }}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  # Before Kubernetes 1.19, only root can read a projected token without this.
  fsGroup: 65532
  {{- if ge (.Capabilities.KubeVersion.Minor | trimSuffix "+" | int) 19 }}
  seccompProfile: {type: RuntimeDefault}
  {{- end }}
{{- end }}

{{/* What their containers have in common. */}}
{{- define "berth.container" -}}
{{- if kindIs "float64" .Values.image.tag }}{{ fail "put image.tag in quotes: YAML has read it as a number" }}{{ end -}}
image: {{ printf "%s:%v" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}
