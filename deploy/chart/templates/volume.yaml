{{- if not (or .Values.state.backendUrl .Values.state.volume.existingClaim) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "stackwright.name" . }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "stackwright.labels" . | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.state.volume.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ .Values.state.volume.size }}
{{- end }}
