"""The extension of each ARM type. It applies to ASO's kind, to a user's row and to an ArmResource alike."""

from stacks.azure.extensions.access import Identity, RoleAssignment, SubscriptionAlias
from stacks.azure.extensions.base import Extension
from stacks.azure.extensions.network import KeepsChildren, PrivateEndpoint
from stacks.azure.extensions.services import Backup, Retries, WaitsForParent, WaitsUntilAtRest
from stacks.azure.extensions.vault import Vault
from stacks.azure.table import Row

EXTENSIONS: dict[str, Extension] = {
    "Microsoft.Authorization/roleAssignments": RoleAssignment(),
    "Microsoft.ContainerService/managedClusters": WaitsUntilAtRest("provisioningState"),
    "Microsoft.ContainerService/managedClusters/agentPools": WaitsForParent("provisioningState"),
    "Microsoft.DBforPostgreSQL/flexibleServers": WaitsUntilAtRest("state"),
    "Microsoft.DBforPostgreSQL/flexibleServers/backups": Backup("state"),
    "Microsoft.DBforPostgreSQL/flexibleServers/configurations": WaitsForParent("state"),
    "Microsoft.DBforPostgreSQL/flexibleServers/databases": WaitsForParent("state"),
    "Microsoft.DBforPostgreSQL/flexibleServers/firewallRules": WaitsForParent("state"),
    "Microsoft.DocumentDB/databaseAccounts/sqlDatabases": Retries("BadRequest"),
    "Microsoft.DocumentDB/databaseAccounts/sqlRoleAssignments": Retries(
        "BadRequest", "was not found in the AAD tenant"
    ),
    "Microsoft.KeyVault/vaults": Vault(),
    "Microsoft.ManagedIdentity/userAssignedIdentities": Identity(),
    "Microsoft.Network/loadBalancers": KeepsChildren("inboundNatRules"),
    "Microsoft.Network/networkSecurityGroups": KeepsChildren("securityRules"),
    "Microsoft.Network/privateEndpoints": PrivateEndpoint(),
    "Microsoft.Network/routeTables": KeepsChildren("routes"),
    "Microsoft.Network/virtualNetworks": KeepsChildren("subnets", "virtualNetworkPeerings"),
    "Microsoft.ServiceBus/namespaces/topics/subscriptions": Retries("MessagingGatewayBadRequest"),
    "Microsoft.Subscription/aliases": SubscriptionAlias(),
}

_BY_LOWER_CASE = {arm_type.lower(): extension for arm_type, extension in EXTENSIONS.items()}
_DEFAULT = Extension()


def extension_for(row: Row) -> Extension:
    return extension_of_type(row.template.arm_type)


def extension_of_type(arm_type: str) -> Extension:
    return _BY_LOWER_CASE.get(arm_type.lower(), _DEFAULT)
