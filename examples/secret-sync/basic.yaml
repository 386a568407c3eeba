# A database user that is leased from Infisical, renewed, and replaced before its maximum TTL.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
# The sandbox's machine identity. Keep a real one in the cluster, or encrypted with SOPS, and not in this file.
apiVersion: v1
kind: Secret
metadata:
  name: infisical-login
  namespace: shop
stringData:
  clientId: sandbox-client
  clientSecret: sandbox-client-secret
---
apiVersion: secrets.infisical.com/v1alpha1
kind: InfisicalDynamicSecret
metadata:
  name: orders-db
  namespace: shop
spec:
  dynamicSecret:
    secretName: orders-db
    projectSlug: shop
    environmentSlug: dev
    secretsPath: /
  leaseTTL: 1h
  leaseRevocationPolicy: Revoke
  managedSecretReference:
    secretName: orders-db
    secretNamespace: shop
    creationPolicy: Owner
  authentication:
    universalAuth:
      credentialsRef:
        secretName: infisical-login
        secretNamespace: shop
