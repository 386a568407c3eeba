"""The security group of a shoot's nodes."""

from dataclasses import dataclass

import pulumi
from pulumi_alicloud import ecs

from components.alicloud.args import Marks

_NODE_PORTS = "30000/32767"
# Every port but Telnet (23) and RSH (514).
_INTERNAL_PORTS = ("1/22", "24/513", "515/65535")


@dataclass(frozen=True, kw_only=True)
class NodeSecurityGroupArgs:
    cluster: str
    vpc_id: pulumi.Input[str]
    vpc_cidr: pulumi.Input[str]
    pod_cidr: pulumi.Input[str]
    marks: Marks
    rule_description: str


class NodeSecurityGroup(pulumi.ComponentResource):
    """Each rule is a resource of its own, so rules that others add to the group are left alone."""

    def __init__(self, name: str, args: NodeSecurityGroupArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("stackwright:alicloud:NodeSecurityGroup", name, None, opts)
        self._rule_description = args.rule_description
        self.group_id = ecs.SecurityGroup(
            "security-group",
            security_group_name=f"{args.cluster}-sg",
            vpc_id=args.vpc_id,
            description=args.marks.description,
            tags=args.marks.tags,
            opts=pulumi.ResourceOptions(parent=self, protect=True),
        ).id
        self._allow("node-ports", "tcp", _NODE_PORTS, "0.0.0.0/0")
        for protocol in ("tcp", "udp"):
            for ports in _INTERNAL_PORTS:
                self._allow(f"vpc-{protocol}-{ports.replace('/', '-')}", protocol, ports, args.vpc_cidr)
        self._allow("pods", "all", "-1/-1", args.pod_cidr)
        self.register_outputs({"group_id": self.group_id})

    def _allow(self, name: str, protocol: str, ports: str, source: pulumi.Input[str]) -> None:
        ecs.SecurityGroupRule(
            f"allow-{name}",
            security_group_id=self.group_id,
            type="ingress",
            ip_protocol=protocol,
            port_range=ports,
            cidr_ip=source,
            policy="accept",
            priority=1,
            description=self._rule_description,
            # A group in a VPC takes nothing else, and without it the provider makes a malformed ID.
            nic_type="intranet",
            opts=pulumi.ResourceOptions(parent=self),
        )
