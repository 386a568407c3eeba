"""Our desired state against what Cluster API's own generator computed for the same input."""

import json
from functools import cache

import pytest
import yaml

from components.topology.args import CLUSTER_SLOT, Role
from stacks.errors import InputError
from stacks.manifests.document import Document
from stacks.manifests.reader import read_documents
from stacks.manifests.variables import read_env_file
from stacks.system import Mode
from stacks.topology.decide import condition_of
from stacks.topology.live import machines
from stacks.topology.system import TopologySystem
from stacks.topology.trees import without_nulls
from stacks.topology.upgrade.rollout import Move, Phase
from tests.stacks.topology.fakes import MemoryCluster
from tests.support.names import UPSTREAM
from tests.support.passes import make_context

pytestmark = pytest.mark.slow

EXPECTED = UPSTREAM / "topology" / "expected"
CASES = sorted(path for path in EXPECTED.glob("*/*.yaml") if path.parent.name != "live")
PLACEHOLDERS = {
    (Role.INFRASTRUCTURE, None): "infra",
    (Role.CONTROL_PLANE, None): "plane",
    (Role.CONTROL_PLANE, "infrastructure"): "cpmac",
    (Role.DEPLOYMENT, None): "mdepl",
    (Role.DEPLOYMENT, "bootstrap"): "mboot",
    (Role.DEPLOYMENT, "infrastructure"): "mmach",
    (Role.POOL, None): "mpool",
    (Role.POOL, "bootstrap"): "pboot",
    (Role.POOL, "infrastructure"): "pmach",
}


@cache
def load(path):
    return yaml.load(path.read_text(), yaml.CSafeLoader)


@cache
def sample(files, env):
    folder = EXPECTED.parent
    return [found.body for found in read_documents([folder / name for name in files], read_env_file(folder / env))]


def by_name(*layers):
    return {(body["kind"], body["metadata"]["name"]): body for layer in layers for body in layer}


def observe(case, monkeypatch):
    live = list(by_name(load(EXPECTED / case["live"]) if case["live"] else [], case["liveEdits"]).values())
    live = json.loads(json.dumps(live))
    if not live:
        # Upstream's Cluster exists before its first pass, and so has a UID.
        metadata = case["desired"][0]["metadata"]
        live = [{"apiVersion": case["desired"][0]["apiVersion"], "kind": "Cluster", "metadata": metadata}]
    for body in live:
        body.get("spec", {}).pop("topology", None)
    nodes = {b["metadata"]["name"]: b["status"]["nodeInfo"]["kubeletVersion"] for b in live if b["kind"] == "Node"}
    monkeypatch.setattr(machines, "kubelet_versions", lambda *_: nodes)
    # Upstream's results are from before rotation.
    monkeypatch.setattr("stacks.topology.observe._is_outdated", lambda *_: False)

    system = TopologySystem()
    sources = list(by_name(sample(tuple(case["files"]), case["env"]), case["edits"]).values())
    context = make_context(system, [Document(body) for body in sources], mode=Mode.APPLY, cluster=MemoryCluster(live))
    spec = system.load(context)
    return system, spec, system.observe(context, spec), context.clock()


def with_placeholders(observed):
    text = json.dumps(list(observed.desired.values()))
    for slot, manifest in observed.desired.items():
        name = manifest["metadata"]["name"]
        if slot not in observed.current.objects and (slot.role, slot.piece) in PLACEHOLDERS:
            text = text.replace(name, name[:-5] + PLACEHOLDERS[slot.role, slot.piece])
    return json.loads(text)


def as_written(desired):
    """Less what apply mode leaves to the server or to the input."""
    objects = without_nulls(desired)
    for body in objects:
        body["metadata"].pop("uid", None)
        for owner in body["metadata"].get("ownerReferences", ()):
            del owner["uid"]
        if body["kind"] == "Cluster":
            del body["spec"]["topology"]
        if body.get("spec", {}).get("controlPlaneEndpoint") == {"host": "", "port": 0}:
            del body["spec"]["controlPlaneEndpoint"]
        if body["kind"] == "KubeadmConfigTemplate" and body["spec"]["template"]["spec"].get("files") == []:
            # vSphere's class leaves this list empty, and upstream's own CRD refuses that.
            del body["spec"]["template"]["spec"]["files"]
    return objects


def tracker(observed):
    rollout, plan, names = observed.rollout, observed.situation.plan, observed.current.names

    def workers(role):
        def named(slots):
            return sorted(names.get(slot, slot.worker) for slot in slots if slot.role is role)

        exist = any(slot.role is role for slot in observed.current.workers)
        return {
            "deferred": named(rollout.making(Move.DEFERRED)),
            "pendingCreate": named(rollout.making(Move.WAIT_TO_BE_CREATED)),
            "pendingUpgrade": named(rollout.making(Move.WAIT_TO_UPGRADE, Move.DEFERRED)),
            "upgrading": named(rollout.upgrading),
            "upgradePlan": list(plan.workers) if exist else [],
        }

    control_plane = {
        "pendingUpgrade": rollout.control_plane_waits,
        "provisioning": rollout.phase is Phase.PROVISIONING,
        "upgrading": rollout.phase is Phase.UPGRADING,
        "startingUpgrade": rollout.phase is Phase.STARTING_UPGRADE,
        "scaling": rollout.phase is Phase.SCALING,
        "waitingForWorkersUpgrade": rollout.phase is Phase.WAITING_FOR_WORKERS,
        "upgradePlan": list(plan.control_plane),
    }
    return {"controlPlane": control_plane, **{role.value: workers(role) for role in (Role.DEPLOYMENT, Role.POOL)}}


def test_every_case_is_found(upstream):
    assert len(CASES) >= 42


@pytest.mark.parametrize("path", CASES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_result_equals_upstreams(path, monkeypatch):
    case = load(path)
    system, spec, observed, now = observe(case, monkeypatch)

    assert by_name(with_placeholders(observed)) == by_name(as_written(case["desired"]))

    upstream_variables = case["desired"][0]["spec"]["topology"].get("variables", [])
    ours = observed.variables.get(str(CLUSTER_SLOT), {}).get("inline", {})
    assert ours == {variable["name"]: variable["value"] for variable in upstream_variables}

    tracked = tracker(observed)
    assert {part: {key: tracked[part][key] for key in keys} for part, keys in case["tracker"].items()} == case[
        "tracker"
    ]

    condition = condition_of(spec.blueprint, observed)
    assert str(condition.is_true) == case["condition"]["status"]
    assert condition.reason == (case["condition"]["reason"] or "ReconcileSucceeded")

    if case["refused"]:
        with pytest.raises(InputError, match=r"spec\.topology\.version: cannot change"):
            system.decide(spec, observed, now)
    else:
        assert system.decide(spec, observed, now).args is not None
