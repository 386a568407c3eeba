# RBAC has no pattern for groups. A kind that you add to the table in another group needs rbac.extraRules.
- apiGroups: &groups
    - alertsmanagement.azure.com
    - apimanagement.azure.com
    - app.azure.com
    - appconfiguration.azure.com
    - authorization.azure.com
    - azure.stackwright.dev
    - batch.azure.com
    - cache.azure.com
    - cdn.azure.com
    - cognitiveservices.azure.com
    - communication.azure.com
    - compute.azure.com
    - containerinstance.azure.com
    - containerregistry.azure.com
    - containerservice.azure.com
    - databasewatcher.azure.com
    - datafactory.azure.com
    - dataprotection.azure.com
    - dbformariadb.azure.com
    - dbformysql.azure.com
    - dbforpostgresql.azure.com
    - devices.azure.com
    - documentdb.azure.com
    - eventgrid.azure.com
    - eventhub.azure.com
    - insights.azure.com
    - keyvault.azure.com
    - kubernetesconfiguration.azure.com
    - kusto.azure.com
    - machinelearningservices.azure.com
    - managedidentity.azure.com
    - monitor.azure.com
    - network.azure.com
    - network.frontdoor.azure.com
    - notificationhubs.azure.com
    - operationalinsights.azure.com
    - redhatopenshift.azure.com
    - resources.azure.com
    - search.azure.com
    - servicebus.azure.com
    - signalrservice.azure.com
    - sql.azure.com
    - storage.azure.com
    - subscription.azure.com
    - synapse.azure.com
    - web.azure.com
  resources: ["*"]
  verbs: [get, list, watch, patch]
# Some clusters ask for this before they accept an owner reference that blocks deletion.
- apiGroups: *groups
  resources: ["*/finalizers"]
  verbs: [update]
# Credentials, inputs and exports.
- apiGroups: [""]
  resources: [secrets, configmaps]
  verbs: [get, list, watch, create, patch, delete]
# A Namespace may set the reconcile policy.
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get, list, watch]
