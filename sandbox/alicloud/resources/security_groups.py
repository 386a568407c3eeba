"""Security groups and their rules."""

import re
from ipaddress import IPv4Network
from typing import ClassVar

from sandbox.alicloud import tokens
from sandbox.alicloud.errors import still_in_use
from sandbox.alicloud.region import Region, new_id
from sandbox.alicloud.resources.base import FIXED, MARKS, NAME, Actions, Argument, ResourceType
from sandbox.alicloud.resources.networks import require_vpc
from sandbox.core.errors import CloudError
from sandbox.core.properties import Properties
from sandbox.core.store import Record

_ALL_PORTS = "-1/-1"
_HIGHEST_PORT = 65535
_PRIORITIES = range(1, 101)
_RULE_ID_FIELDS = ("securityGroupId", "type", "ipProtocol", "portRange", "nicType", "cidrIp", "policy", "priority")


class SecurityGroup(ResourceType):
    token = tokens.SECURITY_GROUP
    terraform_type = "alicloud_security_group"
    actions = Actions(
        "CreateSecurityGroup", "DescribeSecurityGroups", "ModifySecurityGroupAttribute", "DeleteSecurityGroup"
    )
    name_argument = "securityGroupName"
    arguments: ClassVar = {"securityGroupName": NAME, "vpcId": FIXED, **MARKS}

    def _create(self, region: Region, properties: Properties) -> Record:
        require_vpc(region, properties["vpcId"])
        made = {"securityGroupType": "normal", "innerAccessPolicy": "Accept", "createTime": region.timestamp}
        return region.add(self.token, new_id("sg"), properties | made)

    def _release(self, region: Region, record: Record) -> None:
        if any(record.id in instance.properties["securityGroups"] for instance in region.all(tokens.INSTANCE)):
            raise still_in_use()
        region.remove(*region.all(tokens.SECURITY_GROUP_RULE, securityGroupId=record.id))


class SecurityGroupRule(ResourceType):
    token = tokens.SECURITY_GROUP_RULE
    terraform_type = "alicloud_security_group_rule"
    actions = Actions(
        "AuthorizeSecurityGroup", "DescribeSecurityGroupAttribute", "ModifySecurityGroupRule", "RevokeSecurityGroup"
    )
    arguments: ClassVar = {
        "securityGroupId": FIXED,
        "type": Argument(force_new=True, choices=("ingress", "egress")),
        "ipProtocol": Argument(force_new=True, choices=("tcp", "udp", "icmp", "gre", "all")),
        "portRange": Argument(_ALL_PORTS, force_new=True, default=True),
        # Left out, it shows in the ID as Go prints a missing value.
        "nicType": Argument("<nil>", force_new=True, computed=True, choices=("internet", "intranet")),
        "cidrIp": FIXED,
        "policy": Argument("accept", force_new=True, default=True, choices=("accept", "drop")),
        "priority": Argument(1, force_new=True, default=True),
        "description": Argument(),
    }
    id_parts = len(_RULE_ID_FIELDS)

    def _create(self, region: Region, properties: Properties) -> Record:
        region.require(tokens.SECURITY_GROUP, properties["securityGroupId"], "SecurityGroupId")
        if properties["nicType"] == "internet":
            raise CloudError("InvalidNicType.Mismatch", "A security group in a VPC takes only intranet rules.")
        if properties["priority"] not in _PRIORITIES:
            raise CloudError("InvalidPriority.Malformed", "The parameter Priority is invalid.")
        _check_ports(properties["ipProtocol"], properties["portRange"])
        try:
            IPv4Network(properties["cidrIp"], strict=False)
        except ValueError:
            raise CloudError("InvalidSourceCidrIp.Malformed", "The parameter SourceCidrIp is not valid.") from None
        rule_id = ":".join(str(properties[name]) for name in _RULE_ID_FIELDS)
        made = {"nicType": "intranet", "securityGroupRuleId": new_id("sgr")}
        # Authorizing a rule that exists succeeds, and adds nothing.
        return region.find(self.token, rule_id) or region.add(self.token, rule_id, properties | made)

    def _release(self, region: Region, record: Record) -> None:
        pass


def _check_ports(protocol: str, ports: str) -> None:
    if protocol in ("tcp", "udp"):
        match = re.fullmatch(r"(\d+)/(\d+)", ports)
        valid = bool(match and 1 <= int(match[1]) <= int(match[2]) <= _HIGHEST_PORT)
    else:
        valid = ports == _ALL_PORTS
    if not valid:
        raise CloudError("InvalidIpProtocol.ValueNotSupported", "The port range does not suit the protocol.")
