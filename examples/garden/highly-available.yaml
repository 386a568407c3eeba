# Three etcd members, backups, an audit policy and more encrypted resources, in the current shape of the Garden.
apiVersion: v1
kind: Namespace
metadata:
  name: garden
---
apiVersion: v1
kind: Secret
metadata:
  name: etcd-backup
  namespace: garden
stringData:
  hostPath: /var/backups/garden
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: audit-policy
  namespace: garden
data:
  policy: |
    apiVersion: audit.k8s.io/v1
    kind: Policy
    rules:
      - level: Metadata
        verbs: [delete, deletecollection]
---
apiVersion: operator.gardener.cloud/v1alpha1
kind: Garden
metadata:
  name: production
spec:
  runtimeCluster:
    ingress:
      domains:
        - name: ingress.production.example
      controller:
        kind: nginx
    networking:
      nodes: [10.250.0.0/16]
      pods: [10.244.0.0/16]
      services: [10.96.0.0/16]
    provider:
      zones: [a, b, c]
    settings:
      topologyAwareRouting:
        enabled: true
      verticalPodAutoscaler:
        enabled: true
  virtualCluster:
    controlPlane:
      highAvailability: {}
    dns:
      domains:
        - name: garden.production.example
    etcd:
      main:
        backup:
          provider: local
          bucketName: landscapes/production
          secretRef:
            name: etcd-backup
        storage:
          capacity: 50Gi
    gardener:
      clusterIdentity: production
      gardenerAPIServer:
        encryptionConfig:
          resources: [shoots.core.gardener.cloud]
    kubernetes:
      version: 1.34.3
      kubeAPIServer:
        auditConfig:
          auditPolicy:
            configMapRef:
              name: audit-policy
        encryptionConfig:
          resources: [configmaps]
    maintenance:
      timeWindow:
        begin: 220000+0100
        end: 230000+0100
    networking:
      services: [100.64.0.0/16]
