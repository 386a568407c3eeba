{{- $name := include "stackwright.name" . }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "stackwright.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "stackwright.labels" . | nindent 4 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
  # The roster of this installation's Pods, and the Pods on it: the proof that a lock's holder is gone.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ $name }}-pods]
    verbs: [get, patch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "stackwright.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ .Release.Namespace }}
{{- range $part := prepend (include "stackwright.systems" . | splitList ",") "runtime" }}
{{- with $ }}
{{- $rules := .Files.Get (printf "rules/%s.yaml" $part) | fromYamlArray }}
{{- if eq $part "runtime" }}
{{- $rules = concat $rules .Values.rbac.extraRules }}
{{- end }}
{{- with eq $part "topology" | ternary .Values.systems.topology.settings.providerGroups list }}
{{- $verbs := list "get" "list" "watch" "create" "patch" "delete" }}
{{- $rules = append $rules (dict "apiGroups" . "resources" (list "*") "verbs" $verbs) }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "stackwright.clusterName" . }}:{{ $part }}
  labels:
    {{- include "stackwright.labels" . | nindent 4 }}
rules:
  {{- toYaml $rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "stackwright.clusterName" . }}:{{ $part }}
  labels:
    {{- include "stackwright.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "stackwright.clusterName" . }}:{{ $part }}
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ .Release.Namespace }}
{{- end }}
{{- end }}
