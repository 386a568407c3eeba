# The v1beta1 kinds: a connection and a login that several syncs can share, and a sync with two sources.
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
apiVersion: secrets.infisical.com/v1beta1
kind: InfisicalConnection
metadata:
  name: infisical
  namespace: shop
spec: {} # Without an address, the installation's default host is used.
---
apiVersion: secrets.infisical.com/v1beta1
kind: InfisicalAuth
metadata:
  name: shop
  namespace: shop
spec:
  infisicalConnectionRef: {name: infisical, namespace: shop}
  method: universal
  universal:
    clientIdRef: {name: infisical-login, namespace: shop, key: clientId}
    clientSecretRef: {name: infisical-login, namespace: shop, key: clientSecret}
---
apiVersion: secrets.infisical.com/v1beta1
kind: InfisicalStaticSecret
metadata:
  name: mailer
  namespace: shop
spec:
  infisicalAuthRef: {name: shop, namespace: shop}
  syncOptions:
    refreshInterval: 1m
  sources:
    - {projectSlug: shop, environmentSlug: dev, secretPath: /web}
    - {projectSlug: shop, environmentSlug: dev, secretPath: /shared}
  targets:
    - name: mailer
      namespace: shop
      kind: Secret
      creationPolicy: Owner
      template:
        engineVersion: v1
        data:
          API_KEY: "{{ .API_KEY.Value }}"
          SMTP_URL: 'smtp://{{ secretFrom "/shared" "SMTP_HOST" }}:587'
