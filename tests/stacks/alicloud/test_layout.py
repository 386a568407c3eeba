"""Zones keep their slots, and with them their vSwitches and addresses."""

from hypothesis import given
from hypothesis import strategies as st

from stacks.alicloud.layout import place_zones
from stacks.alicloud.models import Zone
from stacks.alicloud.ownership import Owner
from stacks.alicloud.resources import Eip, VSwitch

OWNER = Owner(stack="stack", cluster="shoot")

zone_lists = st.lists(
    st.builds(Zone, name=st.sampled_from("abcd"), workers=st.integers(0, 6).map("10.0.{}.0/24".format)),
    min_size=1,
    max_size=5,
    unique_by=lambda zone: zone.cidr,
)


def built(placements):
    vswitches = [
        VSwitch(id=f"vsw-{p.slot}", zone=p.zone.name, cidr=p.zone.cidr, tags={"Name": f"shoot-nodes-z{p.slot}"})
        for p in placements
    ]
    eips = [
        Eip(id=f"eip-{p.slot}", name=f"shoot-eip-natgw-z{p.slot}", address="", internet_charge_type="", payment_type="")
        for p in placements
    ]
    return vswitches, eips


def slots(placements):
    return [placement.slot for placement in placements]


@given(zone_lists, st.data())
def test_a_create_that_is_cut_short_anywhere_goes_on_with_the_indexes(zones, data):
    vswitches, eips = built(place_zones(zones, OWNER, [], []))
    made = [[each for each in kind if data.draw(st.booleans())] for kind in (vswitches, eips)]
    assert slots(place_zones(zones, OWNER, *made)) == list(range(len(zones)))


@given(zone_lists, zone_lists)
def test_any_edit_keeps_each_range_in_its_slot_and_gives_up_no_address_needlessly(before, after):
    old = place_zones(before, OWNER, [], [])
    new = place_zones(after, OWNER, *built(old))

    assert len(set(slots(new))) == len(after)
    old_slots = {placement.zone.cidr: placement.slot for placement in old}
    assert all(old_slots.get(placement.zone.cidr, placement.slot) == placement.slot for placement in new)
    assert sum(placement.eip is not None for placement in new) == min(len(before), len(after))
    assert slots(place_zones(after, OWNER, *built(new))) == slots(new)


def test_a_zone_whose_vswitch_is_gone_in_mid_replacement_finds_its_eip_again():
    zones = [Zone(name=name, workers=f"10.0.{index}.0/24") for index, name in enumerate("abc")]
    vswitches, eips = built(place_zones(zones, OWNER, [], []))
    placements = place_zones([zones[0], zones[2]], OWNER, vswitches[:1], [eips[0], eips[2]])
    assert [placement.eip.id for placement in placements] == ["eip-0", "eip-2"]
