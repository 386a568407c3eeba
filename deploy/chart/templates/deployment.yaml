{{- include "stackwright.validate" . }}
{{- $name := include "stackwright.name" . }}
{{- range $shard := prepend .Values.shards "" }}
{{- with $ }}
{{- $deployment := printf "%s-%s" $name $shard | trimSuffix "-" }}
{{- $component := printf "app.kubernetes.io/component: controller-%s" $shard | trimSuffix "-" }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $deployment }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "stackwright.labels" . | nindent 4 }}
    {{ $component }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    # A volume serves one Pod at a time.
    type: {{ .Values.state.backendUrl | empty | ternary "Recreate" "RollingUpdate" }}
  selector:
    matchLabels:
      {{- include "stackwright.selector" . | nindent 6 }}
      {{ $component }}
  template:
    metadata:
      labels:
        {{- include "stackwright.labels" . | nindent 8 }}
        {{ $component }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      serviceAccountName: {{ $name }}
      # A Service named stackwright would otherwise set STACKWRIGHT_* variables.
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add .Values.shutdownSeconds 30 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        # Lock recovery looks for the container by this name.
        - name: controller
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - controller
            - --watch-label-selector={{ $shard | empty | ternary "!stackwright.dev/shard" (printf "stackwright.dev/shard=%s" $shard) }}
            - --leader-elect
            - --http-address=:8080
            {{- if .Values.holdDeletions }}
            - --hold-deletions
            {{- end }}
            {{- if .Values.previewOnly }}
            - --preview-only
            {{- end }}
          env:
            - name: STACKWRIGHT_POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: STACKWRIGHT_POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            - name: STACKWRIGHT_PASSPHRASE
              valueFrom:
                secretKeyRef:
                  name: {{ .Values.state.passphraseSecret | quote }}
                  key: passphrase
            {{- include "stackwright.settings" . | trim | nindent 12 }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- with .Values.state.credentialsSecret }}
          envFrom:
            - secretRef:
                name: {{ quote . }}
          {{- end }}
          ports:
            - name: http
              containerPort: 8080
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 10
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: tmp
              mountPath: /tmp
            {{- if not .Values.state.backendUrl }}
            - name: state
              mountPath: /var/lib/stackwright
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        # In memory, so that no working file of a run reaches the node's disk.
        - name: tmp
          emptyDir:
            medium: Memory
        {{- if not .Values.state.backendUrl }}
        - name: state
          persistentVolumeClaim:
            claimName: {{ .Values.state.volume.existingClaim | default $name | quote }}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "stackwright.selector" . | nindent 14 }}
              {{ $component }}
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      priorityClassName: {{ quote .Values.priorityClassName }}
{{- if gt (int .Values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $deployment }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "stackwright.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "stackwright.selector" . | nindent 6 }}
      {{ $component }}
{{- end }}
{{- end }}
{{- end }}
