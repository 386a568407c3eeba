- apiGroups: [secrets.infisical.com]
  resources: [infisicaldynamicsecrets, infisicalsecrets, infisicalstaticsecrets]
  verbs: [get, list, watch, patch]
- apiGroups: [secrets.infisical.com]
  resources: [infisicalauths, infisicalconnections]
  verbs: [get, list, watch]
- apiGroups: [secrets.infisical.com]
  resources:
    - infisicalauths/status
    - infisicalconnections/status
    - infisicaldynamicsecrets/status
    - infisicalsecrets/status
    - infisicalstaticsecrets/status
  verbs: [patch]
# Some clusters ask for this before they accept an owner reference that blocks deletion.
- apiGroups: [secrets.infisical.com]
  resources: [infisicaldynamicsecrets/finalizers, infisicalsecrets/finalizers, infisicalstaticsecrets/finalizers]
  verbs: [update]
# Credentials, targets and lease records.
- apiGroups: [""]
  resources: [secrets, configmaps]
  verbs: [get, list, watch, create, update, patch, delete]
# Auto-redeploy.
- apiGroups: [apps]
  resources: [daemonsets, deployments, statefulsets]
  verbs: [list, patch]
# The Kubernetes login method.
- apiGroups: [""]
  resources: [serviceaccounts]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [serviceaccounts/token]
  verbs: [create]
