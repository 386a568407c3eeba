"""The rules that relate one field to another. Upstream checks them in a webhook, which we cannot count on."""

from collections.abc import Iterator
from ipaddress import IPv4Network

from stacks.alicloud.models import InfrastructureConfig
from stacks.alicloud.shoot import Networking
from stacks.errors import Problem
from stacks.manifests.document import Document, FieldPath

CONFIG: FieldPath = ("spec", "providerConfig")
VPC: FieldPath = (*CONFIG, "networks", "vpc")
ZONES: FieldPath = (*CONFIG, "networks", "zones")
DUAL_STACK: FieldPath = (*CONFIG, "dualStack", "enabled")

_VPC_PREFIXES = range(8, 29)
_VSWITCH_PREFIXES = range(16, 30)
# Dual stack needs network load balancers, which only these regions offer.
_NLB_REGIONS = frozenset(
    {f"ap-northeast-{number}" for number in (1, 2)}
    | {f"ap-southeast-{number}" for number in (1, 3, 5, 6, 7)}
    | {"cn-beijing", "cn-chengdu", "cn-guangzhou", "cn-hangzhou", "cn-heyuan", "cn-hongkong"}
    | {"cn-qingdao", "cn-shanghai", "cn-shenzhen", "cn-wulanchabu", "cn-zhangjiakou"}
    | {"eu-central-1", "eu-west-1", "na-south-1", "us-east-1", "us-west-1"}
)


def eip_path(index: int) -> FieldPath:
    return (*ZONES, index, "natGateway", "eipAllocationID")


def overlap(first: str, second: str) -> bool:
    return IPv4Network(first).overlaps(IPv4Network(second))


def inside(inner: str, outer: str) -> bool:
    return IPv4Network(inner).subnet_of(IPv4Network(outer))


def broken_rules(
    root: Document, config: InfrastructureConfig, region: str, networking: Networking | None
) -> Iterator[Problem]:
    """Without the shoot's networking, the rules that need it are left out."""
    yield from _vpc_rules(root, config, networking)
    for index in range(len(config.networks.zones)):
        yield from _zone_rules(root, config, index, networking)
    yield from _eip_rules(root, config)
    if config.dual_stack.enabled:
        yield from _dual_stack_rules(root, config, region)


def doubtful_zones(root: Document, config: InfrastructureConfig, region: str) -> Iterator[Problem]:
    """Only worth a warning, since nothing promises how zones are named."""
    for index, zone in enumerate(config.networks.zones):
        if not zone.name.startswith(region):
            yield root.problem((*ZONES, index, "name"), f"{zone.name} does not look like a zone of {region}")


def _vpc_rules(root: Document, config: InfrastructureConfig, networking: Networking | None) -> Iterator[Problem]:
    vpc = config.networks.vpc
    if (vpc.id is None) == (vpc.cidr is None):
        yield root.problem(VPC, "needs exactly one of id and cidr", "Give cidr for a new VPC, or id for your own.")
    if vpc.use_custom_route_table and not vpc.manages_gateway:
        message = "needs a NAT gateway of the shoot's own"
        yield root.problem((*VPC, "useCustomRouteTable"), message, "Set gardenerManagedNATGateway to true.")
    if vpc.cidr:
        yield from _size_rule(root, (*VPC, "cidr"), vpc.cidr, _VPC_PREFIXES)
    if vpc.cidr is None or networking is None:
        return
    if networking.nodes and not inside(networking.nodes, vpc.cidr):
        message = f"{vpc.cidr} does not contain the shoot's nodes range {networking.nodes}"
        yield root.problem((*VPC, "cidr"), message, "Widen it, or narrow the nodes range.")
    yield from _cluster_overlaps(root, (*VPC, "cidr"), vpc.cidr, networking)


def _zone_rules(
    root: Document, config: InfrastructureConfig, index: int, networking: Networking | None
) -> Iterator[Problem]:
    zones, vpc_cidr = config.networks.zones, config.networks.vpc.cidr
    cidr, path = zones[index].cidr, (*ZONES, index, zones[index].cidr_field)
    if not cidr:
        yield root.problem(path, "is required", "Give the range of the zone's nodes.")
        return
    yield from _size_rule(root, path, cidr, _VSWITCH_PREFIXES)
    if vpc_cidr and not inside(cidr, vpc_cidr):
        yield root.problem(path, f"{cidr} is not inside the VPC's range {vpc_cidr}", "Choose a part of that range.")
    elif networking and networking.nodes and not inside(cidr, networking.nodes):
        message = f"{cidr} is not inside the shoot's nodes range {networking.nodes}"
        yield root.problem(path, message, "Choose a part of that range.")
    for earlier, other in enumerate(zones[:index]):
        if other.cidr and overlap(cidr, other.cidr):
            message = f"{cidr} overlaps {other.cidr} of zones[{earlier}]"
            yield root.problem(path, message, "Give each zone a range of its own.")
    # Inside a new VPC, the same overlap is reported for the VPC.
    if networking and not (vpc_cidr and inside(cidr, vpc_cidr)):
        yield from _cluster_overlaps(root, path, cidr, networking)


def _size_rule(root: Document, path: FieldPath, cidr: str, prefixes: range) -> Iterator[Problem]:
    if IPv4Network(cidr).prefixlen not in prefixes:
        fix = f"Use a prefix from /{prefixes[0]} to /{prefixes[-1]}."
        yield root.problem(path, f"Alibaba Cloud takes no range of the size of {cidr} here", fix)


def _cluster_overlaps(root: Document, path: FieldPath, cidr: str, networking: Networking) -> Iterator[Problem]:
    for name, taken in (("pods", networking.pods), ("services", networking.services)):
        if taken and overlap(cidr, taken):
            yield root.problem(path, f"{cidr} overlaps the shoot's {name} range {taken}", "Move one of the two.")


def _eip_rules(root: Document, config: InfrastructureConfig) -> Iterator[Problem]:
    ids = [zone.eip_id for zone in config.networks.zones]
    for index, eip_id in enumerate(ids):
        if eip_id and eip_id in ids[:index]:
            message = f"{eip_id} is already used by zones[{ids.index(eip_id)}]"
            yield root.problem(eip_path(index), message, "Give each zone an EIP of its own.")


def _dual_stack_rules(root: Document, config: InfrastructureConfig, region: str) -> Iterator[Problem]:
    if region not in _NLB_REGIONS:
        message = f"region {region} has no network load balancers, which dual stack needs"
        yield root.problem(DUAL_STACK, message, f"Use one of {', '.join(sorted(_NLB_REGIONS))}.")
    taken: dict[int, int] = {}
    for index, zone in enumerate(config.networks.zones):
        path, block = (*ZONES, index, "ipv6CidrBlock"), config.ipv6_block(index)
        if zone.ipv6_cidr_block is None and config.networks.vpc.id:
            yield root.problem(path, "is required for dual stack in your own VPC", "Give a free number from 0 to 255.")
        elif taken.setdefault(block, index) != index:
            message = f"block {block} is already that of zones[{taken[block]}]"
            yield root.problem(path, message, "Give each zone its own. Where it is left out, it is the zone's index.")
