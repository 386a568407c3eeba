"""What each service adds to a resource, and the keys that it hands out."""

import base64
import hashlib
from typing import Any

from sandbox.azure.bodies import Body
from sandbox.azure.identities import TENANT, guid_for
from sandbox.azure.types import arm_type, last_name
from sandbox.core.errors import CloudError

BUILT_IN_ROLES = {
    "AcrPull": "7f951dda-4ed3-4680-a7ca-43fe172d538d",
    "Contributor": "b24988ac-6180-42a0-ab88-20f7382dd24c",
    "Key Vault Secrets User": "4633458b-17de-408a-b874-0445c86b69e6",
    "Network Contributor": "4d97b98b-1d4f-4787-a291-c67834d212e7",
    "Owner": "8e3af657-a8ff-443c-a75c-2fe8c4bcb635",
    "Reader": "acdd72a7-3385-48ef-bd42-f606fba81ae7",
    "Storage Blob Data Contributor": "ba92f5b4-2d11-453d-a403-e96b0029c9fe",
    "Storage Blob Data Owner": "b7e6dc6d-f1e8-4753-8033-0f276bb0955b",
    "Storage Blob Data Reader": "2a2b9908-6ea1-4ae2-8e65-a410df84e7d1",
}

# In a text, {name} is the resource's name, and {guid} an id of its own for that field.
_DEFAULTS: dict[str, Body] = {
    "app/containerapps": {
        "latestRevisionFqdn": "{name}.azurecontainerapps.io",
        "eventStreamEndpoint": "https://azurecontainerapps.dev/{name}/eventstream",
    },
    "appconfiguration/configurationstores": {"endpoint": "https://{name}.azconfig.io"},
    "cache/redis": {"hostName": "{name}.redis.cache.windows.net", "port": 6379, "sslPort": 6380},
    "cognitiveservices/accounts": {"endpoint": "https://{name}.cognitiveservices.azure.com/"},
    "communication/communicationservices": {"hostName": "{name}.communication.azure.com"},
    "containerregistry/registries": {"loginServer": "{name}.azurecr.io"},
    "containerservice/managedclusters": {
        "fqdn": "{name}.hcp.azmk8s.io",
        "nodeResourceGroup": "MC_{name}",
        "oidcIssuerProfile": {"issuerURL": "https://oic.prod-aks.azure.com/{guid}/"},
    },
    "dbformariadb/servers": {"fullyQualifiedDomainName": "{name}.mariadb.database.azure.com"},
    "dbformysql/flexibleservers": {"fullyQualifiedDomainName": "{name}.mysql.database.azure.com", "state": "Ready"},
    "dbforpostgresql/flexibleservers": {
        "fullyQualifiedDomainName": "{name}.postgres.database.azure.com",
        "state": "Ready",
    },
    "documentdb/databaseaccounts": {"documentEndpoint": "https://{name}.documents.azure.com:443/"},
    "documentdb/mongoclusters": {"connectionString": "mongodb+srv://<user>:<password>@{name}.cosmos.azure.com"},
    "eventgrid/topics": {"endpoint": "https://{name}.eventgrid.azure.net/api/events"},
    "eventhub/namespaces": {"serviceBusEndpoint": "https://{name}.servicebus.windows.net:443/"},
    "insights/components": {"InstrumentationKey": "{guid}", "ConnectionString": "InstrumentationKey={guid}"},
    "keyvault/vaults": {"vaultUri": "https://{name}.vault.azure.net/"},
    "kubernetesconfiguration/extensions": {"aksAssignedIdentity": {"principalId": "{guid}"}},
    "machinelearningservices/registries": {
        "discoveryUrl": "https://api.azureml.ms/registries/{name}/discovery",
        "mlFlowRegistryUri": "azureml://api.azureml.ms/mlflow/{name}",
    },
    "managedidentity/userassignedidentities": {"clientId": "{guid}", "principalId": "{guid}", "tenantId": TENANT},
    "network/privatelinkservices": {"alias": "{name}.{guid}.azure.privatelinkservice"},
    "network/trafficmanagerprofiles": {"dnsConfig": {"fqdn": "{name}.trafficmanager.net"}},
    "network/virtualnetworks": {"enableDdosProtection": False, "resourceGuid": "{guid}"},
    "notificationhubs/namespaces": {"serviceBusEndpoint": "https://{name}.servicebus.windows.net:443/"},
    "operationalinsights/workspaces": {"customerId": "{guid}"},
    "servicebus/namespaces": {"serviceBusEndpoint": "https://{name}.servicebus.windows.net:443/"},
    "servicebus/namespaces/queues": {"requiresSession": False, "maxDeliveryCount": 10},
    "sql/servers": {"fullyQualifiedDomainName": "{name}.database.windows.net", "state": "Ready"},
    "storage/storageaccounts": {
        "primaryEndpoints": {
            service: f"https://{{name}}.{service}.core.windows.net/"
            for service in ("blob", "dfs", "file", "queue", "table", "web")
        },
    },
    "subscription/aliases": {"subscriptionId": "{guid}"},
    "web/sites": {"defaultHostName": "{name}.azurewebsites.net"},
}


def short_type(id_: str) -> str:
    return arm_type(id_).lower().removeprefix("microsoft.")


def with_defaults(id_: str, body: Body) -> Body:
    defaults = _filled(_DEFAULTS.get(short_type(id_), {}), id_, "")
    completed = {**body, "properties": merged(defaults, body.get("properties") or {})}
    if identity := body.get("identity"):
        own = {"principalId": guid_for(id_, "principalId"), "tenantId": TENANT}
        completed["identity"] = {**identity, **(own if "systemassigned" in identity.get("type", "").lower() else {})}
        if assigned := identity.get("userAssignedIdentities"):
            completed["identity"]["userAssignedIdentities"] = {
                other: {key: guid_for(other, key) for key in ("clientId", "principalId")} for other in assigned
            }
    return completed


def merged(base: Body, over: Body) -> Body:
    nested = {
        key: merged(base[key], value)
        for key, value in over.items()
        if isinstance(value, dict) and isinstance(base.get(key), dict)
    }
    return {**base, **over, **nested}


def key_reply(id_: str, action: str, seed: str) -> Body:
    """The reply to an action that lists keys. They change when the seed does."""

    def key(label: str) -> str:
        return base64.b64encode(hashlib.sha256(f"{seed}{id_.lower()}{label}".encode()).digest()).decode()

    def keys(*labels: str) -> Body:
        return {label: key(label) for label in labels}

    kubeconfig = base64.b64encode(f"kind: Config\nusers:\n- user:\n    token: {key(action)}\n".encode()).decode()
    pair = keys("primaryKey", "secondaryKey")
    strings = {
        f"{which}ConnectionString": f"Endpoint=sb://{last_name(id_)}/;SharedAccessKey={pair[f'{which}Key']}"
        for which in ("primary", "secondary")
    }
    store_keys = ("Primary", "Secondary", "Primary Read Only", "Secondary Read Only")
    hub_keys = ("iothubowner", "service", "device", "registryRead", "registryReadWrite")
    replies: dict[tuple[str, str], Body] = {
        ("apimanagement/service/gateways", "listkeys"): keys("primary", "secondary"),
        ("apimanagement/service/subscriptions", "listsecrets"): pair,
        ("appconfiguration/configurationstores", "listkeys"): {
            "value": [
                {"name": name, "id": key(name)[:8], "value": key(name), "connectionString": f"Secret={key(name)}"}
                for name in store_keys
            ]
        },
        ("cache/redis", "listkeys"): pair,
        ("cache/redisenterprise/databases", "listkeys"): pair,
        ("cognitiveservices/accounts", "listkeys"): keys("key1", "key2"),
        ("communication/communicationservices", "listkeys"): pair | strings,
        ("containerservice/fleets", "listcredentials"): {"kubeconfigs": [{"value": kubeconfig}]},
        ("containerservice/managedclusters", "listclusteradmincredential"): {"kubeconfigs": [{"value": kubeconfig}]},
        ("containerservice/managedclusters", "listclusterusercredential"): {"kubeconfigs": [{"value": kubeconfig}]},
        ("devices/iothubs", "listkeys"): {
            "value": [{"keyName": n, "primaryKey": key(n), "secondaryKey": key(n * 2)} for n in hub_keys]
        },
        ("documentdb/databaseaccounts", "listkeys"): keys(
            "primaryMasterKey", "secondaryMasterKey", "primaryReadonlyMasterKey", "secondaryReadonlyMasterKey"
        ),
        ("eventgrid/topics", "listkeys"): keys("key1", "key2"),
        ("machinelearningservices/workspaces", "listkeys"): {
            **keys("appInsightsInstrumentationKey", "userStorageKey"),
            "notebookAccessKeys": keys("primaryAccessKey", "secondaryAccessKey"),
        },
        ("operationalinsights/workspaces", "sharedkeys"): keys("primarySharedKey", "secondarySharedKey"),
        ("redhatopenshift/openshiftclusters", "listadmincredentials"): {"kubeconfig": kubeconfig},
        ("redhatopenshift/openshiftclusters", "listcredentials"): keys("kubeadminUsername", "kubeadminPassword"),
        ("search/searchservices", "listadminkeys"): pair,
        ("search/searchservices", "listquerykeys"): {"value": [keys("key")]},
        ("signalrservice/signalr", "listkeys"): pair | strings,
        ("storage/storageaccounts", "listkeys"): {"keys": [{"keyName": n, "value": key(n)} for n in ("key1", "key2")]},
    }
    if short_type(id_).endswith("/authorizationrules") and action.lower() == "listkeys":
        return pair | strings
    if (reply := replies.get((short_type(id_), action.lower()))) is None:
        raise CloudError("InvalidResourceType", f"The resource type '{arm_type(id_)}/{action}' is not valid.", 404)
    return reply


def _filled(value: Any, id_: str, field: str) -> Any:
    if isinstance(value, dict):
        return {key: _filled(item, id_, key) for key, item in value.items()}
    return value.format(name=last_name(id_), guid=guid_for(id_, field)) if isinstance(value, str) else value
