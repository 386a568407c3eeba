# An identity that may read its resource group. Its id reaches the role assignment through a ConfigMap.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: resources.azure.com/v1api20200601
kind: ResourceGroup
metadata:
  name: audit
  namespace: shop
spec:
  location: northeurope
---
apiVersion: managedidentity.azure.com/v1api20230131
kind: UserAssignedIdentity
metadata:
  name: auditor
  namespace: shop
spec:
  owner:
    name: audit
  location: northeurope
  operatorSpec:
    configMaps:
      principalId: {name: auditor, key: principalId}
    configMapExpressions:
      - name: auditor
        key: login
        value: '"%s@%s".format([self.status.clientId, self.status.tenantId])'
---
apiVersion: authorization.azure.com/v1api20220401
kind: RoleAssignment
metadata:
  name: auditor-reads
  namespace: shop
spec:
  owner: {group: resources.azure.com, kind: ResourceGroup, name: audit}
  principalIdFromConfig: {name: auditor, key: principalId}
  roleDefinitionReference:
    wellKnownName: Reader
