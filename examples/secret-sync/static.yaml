# A folder of static secrets in a Secret, with one templated key, and two of its settings in a ConfigMap.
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
kind: InfisicalSecret
metadata:
  name: web
  namespace: shop
spec:
  syncConfig:
    resyncInterval: 1m
  authentication:
    universalAuth:
      credentialsRef:
        secretName: infisical-login
        secretNamespace: shop
      secretsScope:
        projectSlug: shop
        envSlug: dev
        secretsPath: /web
  managedKubeSecretReferences:
    - secretName: web
      secretNamespace: shop
      creationPolicy: Owner
      template:
        includeAllSecrets: true
        data:
          CACHE_URL: "redis://:{{ .CACHE_PASSWORD.Value | urlquery }}@{{ .CACHE_HOST.Value }}:6379"
  managedKubeConfigMapReferences:
    - configMapName: web-settings
      configMapNamespace: shop
      creationPolicy: Owner
      template:
        data:
          LOG_LEVEL: "{{ .LOG_LEVEL.Value }}"
          SMTP_HOST: "{{ .SMTP_HOST.Value }}"
