# An ARM type that has no ASO kind, written with ARM's own body.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: resources.azure.com/v1api20200601
kind: ResourceGroup
metadata:
  name: edge
  namespace: shop
spec:
  location: westeurope
---
apiVersion: azure.stackwright.dev/v1alpha1
kind: ArmResource
metadata:
  name: offices
  namespace: shop
spec:
  type: Microsoft.Network/ipGroups
  apiVersion: "2024-05-01"
  owner:
    name: edge
  body:
    location: westeurope
    properties:
      ipAddresses: [192.0.2.0/24, 198.51.100.7]
  operatorSpec:
    configMapExpressions:
      - name: offices
        key: id
        value: self.status.id
