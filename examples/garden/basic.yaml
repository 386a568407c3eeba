# A small Garden without the observability add-ons. A cluster holds one Garden at a time.
apiVersion: v1
kind: Namespace
metadata:
  name: garden
---
apiVersion: operator.gardener.cloud/v1alpha1
kind: Garden
metadata:
  name: demo
  annotations:
    stackwright.dev/observability: "false"
    # So that the example can be destroyed. On a real Garden, add this only when you mean to delete it.
    confirmation.gardener.cloud/deletion: "true"
spec:
  runtimeCluster:
    ingress:
      domains: [ingress.demo.example]
      controller:
        kind: nginx
    networking:
      pods: 10.244.0.0/16
      services: 10.96.0.0/16
    provider:
      zones: [a]
    settings:
      verticalPodAutoscaler:
        enabled: true
  virtualCluster:
    dns:
      domains: [garden.demo.example]
    gardener:
      clusterIdentity: demo
    kubernetes:
      version: 1.34.3
    maintenance:
      timeWindow:
        begin: 020000+0000
        end: 040000+0000
    networking:
      services: 100.64.0.0/16
