image:
  # No image is published. Build deploy/Dockerfile and push it to a registry of your own.
  repository: stackwright
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Part of every stack's name. Give each cluster that shares a backend its own, and never change it.
environment: default

# Each system that is switched on brings its own ClusterRole. `settings` become its STACKWRIGHT_<SYSTEM>_* variables:
# reconcileOnChange sets STACKWRIGHT_ALICLOUD_RECONCILE_ON_CHANGE, and a list is joined with commas.
systems:
  alicloud:
    enabled: false
    settings: {}
  azure:
    enabled: false
    settings: {}
  garden:
    enabled: false
    settings: {}
  secret-sync:
    enabled: false
    settings: {}
  topology:
    enabled: false
    settings: {}

state:
  # A Secret that you create, with the key `passphrase`. It encrypts the secrets in state and keys the fingerprints.
  passphraseSecret: ""
  # Encrypts new stacks in place of the passphrase, such as awskms://alias/stackwright.
  secretsProvider: ""
  # A shared backend, such as postgres://user@host/database or s3://bucket. Empty keeps state on the volume below.
  backendUrl: ""
  # A Secret of variables for the backend and the secrets provider, such as PGPASSWORD.
  credentialsSecret: ""
  # It is kept when the chart is uninstalled.
  volume:
    size: 5Gi
    storageClass: ""
    existingClaim: ""

# For each shard. One replica leads and the others stand by. More than one needs a shared backend.
replicas: 1
# Each name adds a Deployment for the objects labelled stackwright.dev/shard=NAME. Shards need a shared backend.
shards: []

# Report each plan in an Event, and change nothing.
previewOnly: false
# Hold the deletion of every root object for approval.
holdDeletions: false
# Zero turns the periodic drift check off.
driftIntervalSeconds: 3600
# Engine runs at once, and further ones for runs that are waiting on a cloud. Each takes about 350 MiB.
workers: 4
patientWorkers: 4
# How long runs may go on after SIGTERM. The Pod's grace period is 30 seconds longer.
shutdownSeconds: 90
logLevel: info
lease:
  seconds: 60
  renewDeadlineSeconds: 45
  retrySeconds: 10

# Both need the Prometheus operator's CRDs.
monitoring:
  podMonitor: false
  alerts: false
  labels: {}

rbac:
  # For kinds that the chart cannot know, such as those that you add to the Azure kind table.
  extraRules: []
serviceAccount:
  annotations: {}

resources:
  requests:
    cpu: 250m
    memory: 1Gi
  limits:
    memory: 4Gi
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
