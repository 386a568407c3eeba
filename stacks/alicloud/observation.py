"""Everything that one pass reads from the cloud and the cluster."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from stacks.alicloud.client import STS, Client
from stacks.alicloud.effects import has_linked_role, instances_with_key
from stacks.alicloud.images import ImageFacts, not_in_profile, observe_images
from stacks.alicloud.inventory import Inventory, take_inventory
from stacks.alicloud.layout import Layout, lay_out
from stacks.alicloud.leftovers import Leftovers, find_leftovers
from stacks.alicloud.models import InfrastructureStatus
from stacks.alicloud.network_reader import NetworkReader
from stacks.alicloud.ownership import Owner
from stacks.alicloud.resources import SnatEntry
from stacks.alicloud.rules import CONFIG
from stacks.alicloud.settings import AlicloudSettings
from stacks.alicloud.spec import Spec
from stacks.alicloud.terraformer import wait_for_terraformer
from stacks.alicloud.upstream_state import STACK_KEY, flow_data, read_recorded
from stacks.errors import InputError
from stacks.manifests.document import Document
from stacks.manifests.models import parse
from stacks.system import Context, Door, Mode


@dataclass(frozen=True, kw_only=True)
class Observed:
    owner: Owner
    layout: Layout | None
    """None when the spec has no config."""
    account: str | None = None
    """None offline, where nothing below is known either."""
    inventory: Inventory = field(default_factory=Inventory)
    reader: NetworkReader | None = field(default=None, repr=False, compare=False)
    """For the details that only recovery needs."""
    snat_entries: Sequence[SnatEntry] = ()
    """Those of other people's gateways to which an EIP in the config is bound."""
    gateway_zones: Sequence[str] | None = None
    """Read only when a gateway is about to be made."""
    lacks_linked_role: bool = False
    old_key_pair: str = ""
    old_key_instances: tuple[str, ...] = ()
    images: Sequence[ImageFacts] = ()
    leftovers: Leftovers = field(default_factory=Leftovers)

    def vswitches_behind(self, address: str) -> set[str]:
        """The IDs of the vSwitches that `snat_entries` send through an address."""
        return {entry.vswitch_id for entry in self.snat_entries if address in entry.address.split(",")}


def observe(context: Context, spec: Spec, settings: AlicloudSettings) -> Observed:
    config, source = spec.config, _status_source(context)
    zones = [zone.name for zone in config.networks.zones] if config else []
    recorded = read_recorded(source, context.lookup, spec.stack, zones)
    owner = Owner(stack=spec.stack, cluster=spec.cluster, recorded=recorded)
    if context.mode is Mode.OFFLINE:
        _warn_of_missing_images(context, spec)
        return Observed(owner=owner, layout=lay_out(config, owner, Inventory()) if config else None)
    if spec.lost_secret:
        return Observed(owner=owner, layout=None)
    if config is None and recorded.from_upstream:
        message = "is not valid, and only it can say which resources in upstream's state are the user's own"
        raise InputError(spec.root.problem(CONFIG, message, "Run `stackwright validate`, and correct it."))
    if context.cluster and context.mode is Mode.APPLY and flow_data(source) is None:
        wait_for_terraformer(context.cluster, source)

    client = Client(settings, spec.region, spec.access_key)
    account = str(client.call(STS, "GetCallerIdentity")["AccountId"])
    reader = NetworkReader(client)
    inventory = take_inventory(reader, owner, config, thorough=spec.deleting)
    layout = lay_out(config, owner, inventory) if config else None
    observed = Observed(owner=owner, layout=layout, account=account, inventory=inventory, reader=reader)
    observed = replace(observed, snat_entries=_borrowed_entries(reader, spec, inventory))
    if spec.deleting or config is None or layout is None:
        return replace(observed, leftovers=find_leftovers(client, reader, owner, inventory))

    status = parse(source, InfrastructureStatus, at=("status", "providerStatus"))
    gateway_stays = layout.gateway is not None and layout.gateway_home.keeps_vswitch
    needs = spec.shoot.images if spec.shoot else ()
    return replace(
        observed,
        gateway_zones=reader.gateway_zones() if config.networks.vpc.manages_gateway and not gateway_stays else None,
        # No gateway can exist without the role.
        lacks_linked_role=layout.gateway is None and not has_linked_role(client),
        old_key_pair=status.key_pair_name,
        old_key_instances=instances_with_key(client, status.key_pair_name) if status.key_pair_name else (),
        images=observe_images(client, needs, status.machine_images, settings.shared_image_ids),
    )


def _status_source(context: Context) -> Document:
    """The object in the cluster has the current status, unless another environment's controller keeps it."""
    root = context.root
    if context.cluster is None or context.mode is Mode.OFFLINE or context.door is Door.CONTROLLER:
        return root
    live = context.cluster.get(root.api_version, root.kind, root.name, root.namespace)
    if live is None or not live.get("status") or (root.get("status", "state") and not live.get("status", "state")):
        return root
    return live if (flow_data(live) or {}).get(STACK_KEY, context.stack) == context.stack else root


def _borrowed_entries(reader: NetworkReader, spec: Spec, inventory: Inventory) -> list[SnatEntry]:
    named = set(spec.config.user_eip_ids if spec.config else ())
    gateways = (g for g in inventory.seen.gateways if g not in inventory.ours.gateways and named & set(g.addresses))
    return [entry for gateway in gateways for table in gateway.snat_table_ids for entry in reader.snat_entries(table)]


def _warn_of_missing_images(context: Context, spec: Spec) -> None:
    """Only a warning, since the status in the cluster may still know them."""
    if spec.shoot:
        for need in spec.shoot.images:
            if need.source_id is None:
                context.warn(not_in_profile(spec.shoot, need, spec.region))
