{{- define "stackwright.name" -}}
{{- $name := contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) -}}
{{- $name | replace "." "-" | trunc 40 | trimSuffix "-" -}}
{{- end -}}

{{/* Cluster-wide objects carry the namespace, so that two releases of one name do not clash. */}}
{{- define "stackwright.clusterName" -}}
{{ .Release.Namespace }}:{{ include "stackwright.name" . }}
{{- end -}}

{{- define "stackwright.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "stackwright.labels" -}}
{{ include "stackwright.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{/* The systems that are switched on, separated by commas. */}}
{{- define "stackwright.systems" -}}
{{- $names := list -}}
{{- range $name, $system := .Values.systems -}}
{{- if $system.enabled }}{{ $names = append $names $name }}{{ end -}}
{{- end -}}
{{- join "," $names | required "Switch on at least one system, for example with --set systems.alicloud.enabled=true." -}}
{{- end -}}

{{- define "stackwright.validate" -}}
{{- $state := .Values.state -}}
{{- if not $state.passphraseSecret -}}
{{- fail "Set state.passphraseSecret to the name of a Secret that has the key `passphrase`." -}}
{{- end -}}
{{- if and (not $state.backendUrl) (or (gt (int .Values.replicas) 1) .Values.shards) -}}
{{- fail "Several replicas or shards cannot share a volume. Set state.backendUrl." -}}
{{- end -}}
{{- if regexMatch "^[a-z0-9]+://[^/@]*:[^/@]*@|[?&]password=" $state.backendUrl -}}
{{- fail "state.backendUrl holds a password, which anyone who reads the Deployment would see. Put it in state.credentialsSecret, as PGPASSWORD." -}}
{{- end -}}
{{- with .Values.lease -}}
{{- if not (and (lt (int .retrySeconds) (int .renewDeadlineSeconds)) (lt (int .renewDeadlineSeconds) (int .seconds))) -}}
{{- fail "lease.retrySeconds, lease.renewDeadlineSeconds and lease.seconds must each be longer than the last." -}}
{{- end -}}
{{- end -}}
{{- end -}}

{{/* The settings as entries of `env`, where a command run by `kubectl exec` finds them too. */}}
{{- define "stackwright.settings" -}}
{{- $settings := dict
  "SYSTEMS" (include "stackwright.systems" .)
  "ENVIRONMENT" .Values.environment
  "INSTALLATION" (include "stackwright.name" .)
  "BACKEND_URL" (.Values.state.backendUrl | default "file:///var/lib/stackwright")
  "SECRETS_PROVIDER" .Values.state.secretsProvider
  "DRIFT_INTERVAL_SECONDS" (int .Values.driftIntervalSeconds)
  "WORKERS" (int .Values.workers)
  "PATIENT_WORKERS" (int .Values.patientWorkers)
  "SHUTDOWN_SECONDS" (int .Values.shutdownSeconds)
  "LOG_FORMAT" "json"
  "LOG_LEVEL" .Values.logLevel
  "LEASE_SECONDS" (int .Values.lease.seconds)
  "LEASE_RENEW_DEADLINE_SECONDS" (int .Values.lease.renewDeadlineSeconds)
  "LEASE_RETRY_SECONDS" (int .Values.lease.retrySeconds) -}}
{{- range $name, $system := .Values.systems -}}
{{- range $key, $value := $system.enabled | ternary $system.settings dict -}}
{{- $variable := printf "%s_%s" (replace "-" "_" $name) (snakecase $key) | upper -}}
{{- $_ := set $settings $variable (kindIs "slice" $value | ternary (join "," $value) $value) -}}
{{- end -}}
{{- end -}}
{{- range $name, $value := $settings }}
- name: STACKWRIGHT_{{ $name }}
  value: {{ $value | toString | quote }}
{{- end -}}
{{- end -}}
