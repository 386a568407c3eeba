# In v1beta1: a control plane that a cloud hosts, so without machines, and a MachinePool with a name of our choice.
# It is applied as basic.yaml is.
apiVersion: v1
kind: Namespace
metadata:
  name: fleet
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata:
  name: lab
  namespace: fleet
spec:
  topology:
    class: hosted
    version: v1.32.4
    workers:
      machinePools:
        - class: spot
          name: jobs
          replicas: 2
          nodeDrainTimeout: 90s
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: ClusterClass
metadata:
  name: hosted
  namespace: fleet
spec:
  infrastructure:
    ref:
      apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: ExampleClusterTemplate
      name: hosted
  controlPlane:
    ref:
      apiVersion: controlplane.cluster.x-k8s.io/v1beta1
      kind: ExampleControlPlaneTemplate
      name: hosted
  workers:
    machinePools:
      - class: spot
        namingStrategy:
          template: "{{ .cluster.name }}-pool-{{ .machinePool.topologyName }}"
        template:
          bootstrap:
            ref:
              apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
              kind: KubeadmConfigTemplate
              name: hosted
          infrastructure:
            ref:
              apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
              kind: ExampleMachinePoolTemplate
              name: hosted
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: ExampleClusterTemplate
metadata:
  name: hosted
  namespace: fleet
spec:
  template:
    spec:
      region: south
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta1
kind: ExampleControlPlaneTemplate
metadata:
  name: hosted
  namespace: fleet
spec:
  template:
    spec:
      tier: standard
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: ExampleMachinePoolTemplate
metadata:
  name: hosted
  namespace: fleet
spec:
  template:
    spec:
      capacity: spot
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
kind: KubeadmConfigTemplate
metadata:
  name: hosted
  namespace: fleet
spec:
  template:
    spec:
      preKubeadmCommands: [swapoff -a]
