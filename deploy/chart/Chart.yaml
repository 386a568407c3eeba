apiVersion: v2
name: stackwright
description: Runs Gardener, Azure Service Operator, Infisical and Cluster API manifests as Pulumi stacks
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
