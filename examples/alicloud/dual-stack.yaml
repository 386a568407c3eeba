# IPv4 and IPv6 in two zones, with a route table of the shoot's own.
apiVersion: v1
kind: Namespace
metadata:
  name: shoot--demo--dual
---
# A made-up key. The sandbox takes any well-formed pair as an account of its own.
apiVersion: v1
kind: Secret
metadata:
  name: cloudprovider
  namespace: shoot--demo--dual
stringData:
  accessKeyID: ExampleKeyForDualStack
  accessKeySecret: example-secret-that-opens-no-real-account
---
apiVersion: extensions.gardener.cloud/v1alpha1
kind: Cluster
metadata:
  name: shoot--demo--dual
spec:
  cloudProfile:
    apiVersion: core.gardener.cloud/v1beta1
    kind: CloudProfile
  shoot:
    apiVersion: core.gardener.cloud/v1beta1
    kind: Shoot
    spec:
      networking:
        nodes: 10.60.0.0/16
        pods: 100.96.0.0/11
        services: 100.64.0.0/13
---
apiVersion: extensions.gardener.cloud/v1alpha1
kind: Infrastructure
metadata:
  name: network
  namespace: shoot--demo--dual
spec:
  type: alicloud
  region: cn-beijing
  secretRef:
    name: cloudprovider
    namespace: shoot--demo--dual
  providerConfig:
    apiVersion: alicloud.provider.extensions.gardener.cloud/v1alpha1
    kind: InfrastructureConfig
    dualStack:
      enabled: true
    networks:
      vpc:
        cidr: 10.60.0.0/16
        useCustomRouteTable: true
      zones:
        - name: cn-beijing-f
          workers: 10.60.0.0/19
        - name: cn-beijing-g
          workers: 10.60.32.0/19
