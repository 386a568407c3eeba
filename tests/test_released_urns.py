"""An upgrade must replace no resource, so the URNs that a release gave to the examples stay as they are."""

import json
from pathlib import Path

import pytest

from stacks.manifests.collection import load_manifests
from stacks.registry import load_system
from tests.support.names import EXAMPLES

RELEASED = json.loads((Path(__file__).parent / "released_urns.json").read_text())


@pytest.mark.slow
@pytest.mark.parametrize("example", RELEASED)
def test_stacks_and_resources_keep_their_names(example, render):
    system = load_system(example.partition("/")[0])
    roots = load_manifests([EXAMPLES / example], [system]).roots

    renderings = [render(system, EXAMPLES / example, root=root.selector) for root in roots]

    names = {each.stack: {resource.urn.split("::", 2)[2] for resource in each.resources} for each in renderings}
    for stack, released in RELEASED[example].items():
        assert set(released) <= names[stack], "keep the name, or give the resource an alias and edit the list"
