"""A zone's way out to the internet."""

from dataclasses import dataclass

import pulumi
from pulumi_alicloud import ecs, vpc

from components.alicloud.args import NewEip, UserEip
from components.alicloud.names import eip_name, in_slot
from components.inputs import to_input

_BANDWIDTH_MBPS = "100"


@dataclass(frozen=True, kw_only=True)
class ZoneEgressArgs:
    cluster: str
    slot: int
    vswitch_id: pulumi.Input[str]
    gateway_id: pulumi.Input[str]
    snat_table_id: pulumi.Input[str]
    eip: NewEip | UserEip


class ZoneEgress(pulumi.ComponentResource):
    """An EIP bound to the NAT gateway, and the SNAT entry that sends a vSwitch's traffic through it."""

    def __init__(self, name: str, args: ZoneEgressArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("stackwright:alicloud:ZoneEgress", name, None, opts)
        self.eip_id: pulumi.Input[str]
        self.address: pulumi.Input[str]
        if isinstance(args.eip, NewEip):
            eip = self._allocate(args, args.eip)
            self.eip_id, self.address = eip.id, eip.ip_address
            association = self._bind(in_slot("association", args.slot), eip.id, args.gateway_id, keep=False)
        else:
            self.eip_id, self.address = args.eip.id, to_input(args.eip.address)
            # Named for the EIP, so that one that moves between zones stays bound.
            association = self._bind(f"association-{args.eip.id}", args.eip.id, args.gateway_id, args.eip.keep_bound)
        # An EIP in use cannot be unbound, and the engine deletes a dependant first only if an input that forces
        # replacement comes from the association. Its URN makes that link and, unlike its ID, is known in a preview.
        table_id = pulumi.Output.all(association.urn, args.snat_table_id).apply(lambda values: values[1])
        vpc.SnatEntry(
            in_slot("snat", args.slot),
            snat_entry_name=pulumi.Output.concat(in_slot(f"{args.cluster}-snat", args.slot), "-", args.snat_table_id),
            snat_table_id=table_id,
            source_vswitch_id=args.vswitch_id,
            snat_ip=self.address,
            # A vSwitch can have only one entry at a time.
            opts=pulumi.ResourceOptions(parent=self, delete_before_replace=True),
        )
        self.register_outputs({"address": self.address})

    def _allocate(self, args: ZoneEgressArgs, eip: NewEip) -> ecs.EipAddress:
        return ecs.EipAddress(
            in_slot("eip", args.slot),
            address_name=eip_name(args.cluster, args.slot),
            bandwidth=_BANDWIDTH_MBPS,
            payment_type=eip.payment_type,
            internet_charge_type=eip.internet_charge_type,
            description=eip.marks.description,
            tags=eip.marks.tags,
            opts=pulumi.ResourceOptions(
                parent=self,
                # A change to either would replace the EIP, and its address is on other people's allow-lists.
                ignore_changes=["internetChargeType", "paymentType"],
                retain_on_delete=eip.keep_on_delete,
            ),
        )

    def _bind(self, name: str, eip_id: pulumi.Input[str], gateway_id: pulumi.Input[str], keep: bool) -> pulumi.Resource:
        return ecs.EipAssociation(
            name,
            allocation_id=eip_id,
            instance_id=gateway_id,
            instance_type="Nat",
            opts=pulumi.ResourceOptions(parent=self, delete_before_replace=True, retain_on_delete=keep),
        )
