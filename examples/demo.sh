#!/usr/bin/env bash
# Takes one example of each system through the controller in a new sandbox: apply, ready, preview a change, delete.
# `make demo` runs it. Name systems as arguments to see only those.
set -euo pipefail
cd "$(dirname "$0")"

systems=("$@")
[ $# -gt 0 ] || systems=(alicloud azure secret-sync topology garden)
work=$(mktemp -d)
controller=

finish() {
  local code=$?
  [ "$code" -eq 0 ] || tail -n 20 "$work/controller.log" || true
  if [ -n "$controller" ]; then
    kill "$controller" && wait "$controller" || true
  fi
  stackwright sandbox down --dir "$work/sandbox" || true
  rm -rf "$work"
  exit "$code"
}
trap finish EXIT

heading() { printf '\n==== %s\n' "$*"; }

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}

await() { show kubectl wait --timeout=10m "$@"; }

# Previews a copy of the example with one text replaced.
preview_edit() {
  printf '\nWhat if "%s" became "%s"?\n' "$2" "$3"
  local text
  text=$(<"$1")
  printf '%s\n' "${text/"$2"/$3}" >"$work/edited.yaml"
  show stackwright preview -f "$work/edited.yaml"
}

demo_alicloud() {
  local network=(-n shoot--demo--basic infrastructure/network)
  show kubectl apply -f alicloud/basic.yaml
  await --for=jsonpath='{.status.lastOperation.state}'=Succeeded "${network[@]}"
  show kubectl get "${network[@]}"
  preview_edit alicloud/basic.yaml "workers: 10.60.0.0/19" "workers: 10.60.32.0/19"
  show kubectl delete "${network[@]}"
}

demo_azure() {
  local kinds=resourcegroups,virtualnetworks,virtualnetworkssubnets,storageaccounts
  show kubectl apply --server-side -f azure/basic.yaml
  await --for=condition=Ready -n shop --all "$kinds"
  show kubectl get -n shop "$kinds"
  preview_edit azure/basic.yaml "team: checkout" "team: payments"
  show kubectl delete -n shop --all "$kinds"
}

demo_secret_sync() {
  local lease=(-n shop infisicaldynamicsecret/orders-db)
  show kubectl apply --server-side -f secret-sync/basic.yaml
  await --for=condition=secrets.infisical.com/Reconcile "${lease[@]}"
  show kubectl get -n shop secret/orders-db
  preview_edit secret-sync/basic.yaml "creationPolicy: Owner" "creationPolicy: Orphan"
  show kubectl delete "${lease[@]}"
}

demo_topology() {
  local topology=(-n fleet clustertopology/shop)
  kubectl apply -f topology/sandbox/crds.yaml >/dev/null
  kubectl wait --for=condition=Established -f topology/sandbox/crds.yaml >/dev/null
  stackwright wrap -f topology/basic.yaml >"$work/wrapped.yaml"
  show kubectl apply -f "$work/wrapped.yaml"
  await --for=condition=TopologyReconciled "${topology[@]}"
  show kubectl get -n fleet machinedeployments
  preview_edit topology/basic.yaml "size: large" "size: small"
  show kubectl delete "${topology[@]}"
}

demo_garden() {
  show kubectl apply -f garden/basic.yaml
  await --for=jsonpath='{.status.lastOperation.state}'=Succeeded garden/demo
  local stack
  stack=$(stackwright list | awk '$1 ~ /\.garden\.demo-/ { print $1 }')
  stackwright kubeconfig "$stack" >"$work/virtual-garden"
  show kubectl --kubeconfig "$work/virtual-garden" get namespaces
  preview_edit garden/basic.yaml "zones: [a]" "zones: [a, b]"
  show kubectl delete garden/demo
}

STACKWRIGHT_SYSTEMS=$(IFS=,; echo "${systems[*]}")
export STACKWRIGHT_SYSTEMS
# There is no gardenlet here to ask for each reconciliation.
export STACKWRIGHT_ALICLOUD_RECONCILE_ON_CHANGE=true
# All of Azure's CRDs would cost the API server a gigabyte.
export STACKWRIGHT_AZURE_CRD_PATTERN='resources.azure.com/*;network.azure.com/VirtualNetwork*;storage.azure.com/StorageAccount'

heading "A real API server and Pulumi engine, with simulated clouds"
stackwright sandbox up --dir "$work/sandbox"
eval "$(stackwright sandbox env --dir "$work/sandbox")"
stackwright controller >"$work/controller.log" 2>&1 &
controller=$!

for system in "${systems[@]}"; do
  heading "$system"
  "demo_${system//-/_}"
done

heading "Nothing is left"
show stackwright list
[ "$(stackwright list -o json)" = "[]" ]
