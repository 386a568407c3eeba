# A resource group with a network and a storage account, whose key is exported to a Secret.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: resources.azure.com/v1api20200601
kind: ResourceGroup
metadata:
  name: shop
  namespace: shop
spec:
  location: westeurope
  tags:
    team: checkout
---
apiVersion: network.azure.com/v1api20240301
kind: VirtualNetwork
metadata:
  name: shop
  namespace: shop
spec:
  owner:
    name: shop
  location: westeurope
  addressSpace:
    addressPrefixes: [10.40.0.0/16]
---
apiVersion: network.azure.com/v1api20240301
kind: VirtualNetworksSubnet
metadata:
  name: frontend
  namespace: shop
spec:
  owner:
    name: shop
  addressPrefix: 10.40.1.0/24
---
apiVersion: storage.azure.com/v1api20230101
kind: StorageAccount
metadata:
  name: shopreceipts
  namespace: shop
spec:
  owner:
    name: shop
  location: westeurope
  kind: StorageV2
  sku:
    name: Standard_ZRS
  supportsHttpsTrafficOnly: true
  operatorSpec:
    secrets:
      key1: {name: receipts, key: key}
      blobEndpoint: {name: receipts, key: endpoint}
