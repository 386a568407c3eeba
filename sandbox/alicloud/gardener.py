"""Builds the network that Gardener's own actuator would have built, and the state that it would have kept."""

import re
import uuid
from collections.abc import Mapping, Sequence
from typing import Any

from sandbox.alicloud import tokens
from sandbox.alicloud.controls import make
from sandbox.alicloud.region import Region
from sandbox.alicloud.resources.catalogue import RESOURCE_TYPES
from sandbox.core.properties import Properties

_INTERNAL_PORTS = ("1/22", "24/513", "515/65535")
_TERRAFORM_TYPES = {token: kind.terraform_type for token, kind in RESOURCE_TYPES.items()} | {tokens.EIP: "alicloud_eip"}


def build_network(
    region: Region, namespace: str, networks: Mapping[str, Any], pods: str, *, flow: bool, charge_type: str
) -> dict[str, Any]:
    """`networks` is that field of an InfrastructureConfig. The result is a FlowState, or else a terraform.tfstate."""
    builder = _Builder(region, namespace, flow, charge_type)
    builder.build(networks["vpc"], networks["zones"], pods)
    if flow:
        api_version = "alicloud.provider.extensions.gardener.cloud/v1alpha1"
        return {"apiVersion": api_version, "kind": "FlowState", "data": builder.flow_data}
    return {
        "version": 4,
        "terraform_version": "0.15.5",
        "serial": 1,
        "lineage": str(uuid.uuid4()),
        "outputs": {name: {"value": value, "type": "string"} for name, value in builder.outputs.items()},
        "resources": builder.resources,
    }


class _Builder:
    def __init__(self, region: Region, namespace: str, flow: bool, charge_type: str) -> None:
        self._region = region
        self._namespace = namespace
        self._flow = flow
        self._charge_type = charge_type
        self.resources: list[dict[str, Any]] = []
        self.outputs: dict[str, str] = {}
        self.flow_data: dict[str, str] = {}

    def build(self, wanted_vpc: Mapping[str, Any], zones: Sequence[Mapping[str, Any]], pods: str) -> None:
        namespace = self._namespace
        if "id" in wanted_vpc:
            vpc = self._existing(tokens.VPC, wanted_vpc["id"])
        else:
            vpc = self._make(tokens.VPC, "vpc", "", vpcName=f"{namespace}-vpc", cidrBlock=wanted_vpc["cidr"])
        vswitches = [self._vswitch(vpc, index, zone) for index, zone in enumerate(zones)]
        if "id" in wanted_vpc and not wanted_vpc.get("gardenerManagedNATGateway"):
            gateway = self._existing(tokens.NAT_GATEWAY, self._region.all(tokens.NAT_GATEWAY, vpcId=vpc["id"])[0].id)
        else:
            place = {"vpcId": vpc["id"], "vswitchId": vswitches[0]["id"], "natType": "Enhanced"}
            gateway = self._make(
                tokens.NAT_GATEWAY, "nat_gateway", "-natgw", natGatewayName=f"{namespace}-natgw", **place
            )
        for index, zone in enumerate(zones):
            self._egress(index, zone, gateway, vswitches[index])
        group_id = self._security_group(vpc, pods)
        self.outputs.update(vpc_id=vpc["id"], vpc_cidr=vpc["cidrBlock"], sg_id=group_id)
        self.flow_data.update(VPC=vpc["id"], NatGateway=gateway["id"], NodesSecurityGroup=group_id)

    def _vswitch(self, vpc: Properties, index: int, zone: Mapping[str, Any]) -> Properties:
        vswitch = self._make(
            tokens.VSWITCH,
            f"vsw_z{index}",
            f"-nodes-z{index}",
            vswitchName=f"{self._namespace}-{zone['name']}-vsw",
            vpcId=vpc["id"],
            zoneId=zone["name"],
            cidrBlock=zone.get("workers") or zone["worker"],
        )
        self.outputs[f"vswitch_id_z{index}"] = self.flow_data[f"Zones/{zone['name']}/VSwitch"] = vswitch["id"]
        self.flow_data[f"Zones/{zone['name']}/Suffix"] = f"z{index}"
        return vswitch

    def _egress(self, index: int, zone: Mapping[str, Any], gateway: Properties, vswitch: Properties) -> None:
        if "natGateway" in zone:
            eip = self._existing(tokens.EIP, zone["natGateway"]["eipAllocationID"])
        else:
            suffix = f"-eip-natgw-z{index}"
            terms = {"bandwidth": "100", "internetChargeType": self._charge_type}
            eip = self._make(tokens.EIP, f"eip_natgw_z{index}", suffix, addressName=self._namespace + suffix, **terms)
            self.flow_data[f"Zones/{zone['name']}/NATGatewayElasticIP"] = eip["id"]
        self.flow_data[f"Zones/{zone['name']}/NATGatewayElasticIPAddress"] = eip["ipAddress"]
        self._make(tokens.EIP_ASSOCIATION, f"eip_natgw_asso_z{index}", allocationId=eip["id"], instanceId=gateway["id"])
        table_id = gateway["snatTableIds"]
        self._make(
            tokens.SNAT_ENTRY,
            f"snat_z{index}",
            snatEntryName=f"{self._namespace}-snat-z{index}-{table_id}" if self._flow else None,
            snatTableId=table_id,
            sourceVswitchId=vswitch["id"],
            snatIp=eip["ipAddress"],
        )

    def _security_group(self, vpc: Properties, pods: str) -> str:
        group = self._make(
            tokens.SECURITY_GROUP,
            "sg",
            "-sg",
            securityGroupName=f"{self._namespace}-sg",
            vpcId=vpc["id"],
            description=f"Security group for {self._namespace}" if self._flow else None,
        )
        rules = {
            "allow_k8s_tcp_in": ("tcp", "30000/32767", "0.0.0.0/0"),
            "allow_all_internal_pod_traffic_in": ("all", "-1/-1", pods),
        }
        for protocol in ("tcp", "udp"):
            for number, ports in enumerate(_INTERNAL_PORTS, start=1):
                rules[f"allow_all_internal_{protocol}_in_{number}"] = (protocol, ports, vpc["cidrBlock"])
        inward = {"securityGroupId": group["id"], "type": "ingress", "nicType": "intranet"}
        for name, (protocol, ports, source) in rules.items():
            self._make(tokens.SECURITY_GROUP_RULE, name, ipProtocol=protocol, portRange=ports, cidrIp=source, **inward)
        return str(group["id"])

    def _existing(self, token: str, id_: str) -> Properties:
        return {"id": id_, **self._region.require(token, id_, "InstanceId").properties}

    def _make(self, token: str, terraform_name: str, name_tag_suffix: str | None = None, **inputs: Any) -> Properties:
        if self._flow and name_tag_suffix is not None:
            inputs["tags"] = {
                f"kubernetes.io/cluster/{self._namespace}": "1",
                "Name": self._namespace + name_tag_suffix,
            }
        made = make(self._region, token, inputs)
        attributes = {re.sub("[A-Z]", lambda match: f"_{match[0].lower()}", name): made[name] for name in made}
        self.resources.append(
            {
                "mode": "managed",
                "type": _TERRAFORM_TYPES[token],
                "name": terraform_name,
                "provider": 'provider["hashicorp/alicloud"]',
                "instances": [{"schema_version": 0, "attributes": attributes}],
            }
        )
        return made
