# A ClusterClass, its templates and one Cluster. The Example* kinds stand for your infrastructure provider's.
# On a sandbox, apply sandbox/crds.yaml first. Give this file to `stackwright up` or `stackwright wrap`, and not to
# kubectl: a live Cluster with spec.topology belongs to Cluster API's own controller.
apiVersion: v1
kind: Namespace
metadata:
  name: fleet
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: shop
  namespace: fleet
spec:
  clusterNetwork:
    pods:
      cidrBlocks: [10.244.0.0/16]
  topology:
    classRef:
      name: standard
    version: v1.33.1
    controlPlane:
      replicas: 3
    workers:
      machineDeployments:
        - class: general
          name: web
          replicas: 2
        - class: general
          name: batch
          replicas: 1
          variables:
            overrides:
              - name: machine
                value:
                  size: large
    variables:
      - name: region
        value: north
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata:
  name: standard
  namespace: fleet
spec:
  infrastructure:
    templateRef:
      apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: ExampleClusterTemplate
      name: standard
  controlPlane:
    templateRef:
      apiVersion: controlplane.cluster.x-k8s.io/v1beta2
      kind: KubeadmControlPlaneTemplate
      name: standard
    machineInfrastructure:
      templateRef:
        apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
        kind: ExampleMachineTemplate
        name: standard
  workers:
    machineDeployments:
      - class: general
        bootstrap:
          templateRef:
            apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
            kind: KubeadmConfigTemplate
            name: standard
        infrastructure:
          templateRef:
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
            kind: ExampleMachineTemplate
            name: standard
        healthCheck:
          checks:
            unhealthyNodeConditions:
              - {type: Ready, status: Unknown, timeoutSeconds: 240}
  variables:
    - name: region
      required: true
      schema:
        openAPIV3Schema:
          type: string
          enum: [north, south]
          x-kubernetes-validations:
            - rule: self == oldSelf
              message: a cluster cannot move to another region
    - name: machine
      required: false
      schema:
        openAPIV3Schema:
          type: object
          default: {}
          properties:
            size: {type: string, default: medium, enum: [small, medium, large]}
            diskGiB: {type: integer, default: 40, minimum: 20}
  patches:
    - name: region
      definitions:
        - selector:
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
            kind: ExampleClusterTemplate
            matchResources:
              infrastructureCluster: true
          jsonPatches:
            - op: add
              path: /spec/template/spec/region
              valueFrom:
                variable: region
    - name: workerMachines
      definitions:
        - selector:
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
            kind: ExampleMachineTemplate
            matchResources:
              machineDeploymentClass:
                names: [general]
          jsonPatches:
            - op: replace
              path: /spec/template/spec/hardware
              valueFrom:
                variable: machine
            - op: replace
              path: /spec/template/spec/image
              valueFrom:
                template: node-{{ .builtin.machineDeployment.version | trimPrefix "v" }}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: ExampleClusterTemplate
metadata:
  name: standard
  namespace: fleet
spec:
  template:
    spec:
      loadBalancer: internal
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlaneTemplate
metadata:
  name: standard
  namespace: fleet
spec:
  template:
    spec:
      kubeadmConfigSpec:
        clusterConfiguration:
          apiServer:
            certSANs: [api.shop.example]
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: ExampleMachineTemplate
metadata:
  name: standard
  namespace: fleet
spec:
  template:
    spec:
      image: node-base
      network: private
      hardware: {size: medium, diskGiB: 60}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: standard
  namespace: fleet
spec:
  template:
    spec:
      preKubeadmCommands: [swapoff -a]
