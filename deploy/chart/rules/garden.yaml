- apiGroups: [operator.gardener.cloud]
  resources: [gardens]
  verbs: [get, list, watch, patch]
- apiGroups: [operator.gardener.cloud]
  resources: [gardens/status]
  verbs: [patch]
# Gardener's components need rights that this role lacks, so it must be able to grant any. That amounts to cluster admin.
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles, roles]
  verbs: [bind, escalate]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterrolebindings, clusterroles, rolebindings, roles]
  verbs: &manage [get, list, watch, create, update, patch, delete]
- apiGroups: [""]
  resources: [configmaps, namespaces, secrets, serviceaccounts, services]
  verbs: *manage
- apiGroups: [apps]
  resources: [deployments, statefulsets]
  verbs: *manage
- apiGroups: [admissionregistration.k8s.io]
  resources:
    - mutatingwebhookconfigurations
    - validatingadmissionpolicies
    - validatingadmissionpolicybindings
    - validatingwebhookconfigurations
  verbs: *manage
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: *manage
- apiGroups: [autoscaling]
  resources: [horizontalpodautoscalers]
  verbs: *manage
- apiGroups: [networking.k8s.io]
  resources: [ingressclasses, ingresses]
  verbs: *manage
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: *manage
- apiGroups: [scheduling.k8s.io]
  resources: [priorityclasses]
  verbs: *manage
# The kinds whose CRDs come with a Garden.
- apiGroups:
    - autoscaling.k8s.io
    - druid.gardener.cloud
    - fluentbit.fluent.io
    - monitoring.coreos.com
    - networking.istio.io
  resources: ["*"]
  verbs: *manage
# What the provider reads while it waits for a workload or a Service to become ready.
- apiGroups: [""]
  resources: [endpoints, events, persistentvolumeclaims, pods]
  verbs: [get, list, watch]
- apiGroups: [apps]
  resources: [replicasets]
  verbs: [get, list, watch]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [get, list, watch]
# To tell whether gardener-operator still manages the Garden.
- apiGroups: [resources.gardener.cloud]
  resources: [managedresources]
  verbs: [list]
