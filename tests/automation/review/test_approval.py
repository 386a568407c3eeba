"""From a pull request's comment to the controller, with the real engine and API server."""

import re
from contextlib import closing

from automation.runtime.annotations import last_pass
from stacks.manifests.document import Document
from stacks.registry import load_system
from tests.automation.cli.networks import KEY_SECRET, MOVE_ZONE, Network, annotated
from tests.automation.review.forge_server import TOKEN, ForgeServer

SWITCH = "alicloud:vpc/switch:Switch"


def test_the_comments_digest_releases_exactly_that_plan(
    sandbox, stackwright, kubectl, controller, crds, namespace, kube, environment, tmp_path, monkeypatch
):
    monkeypatch.setenv("STACKWRIGHT_SYSTEMS", "alicloud")
    crds.install(load_system("alicloud").crds())
    network = Network(namespace)
    stack, file = network.stack(environment), tmp_path / "head/network.yaml"
    path = f"/apis/extensions.gardener.cloud/v1alpha1/namespaces/{namespace}/infrastructures/network"
    running = controller(
        "alicloud", STACKWRIGHT_ALICLOUD_RECONCILE_ON_CHANGE="true", STACKWRIGHT_WATCH_NAMESPACE=namespace
    )

    def apply(*edits, until):
        kubectl("apply", "-f", network.write(file, *edits))
        return wait_for(until)

    def wait_for(phase):
        def reached():
            live = Document(kube.get(path))
            last = last_pass(live)
            return last and (last.phase, last.generation) == (phase, live.get("metadata", "generation")) and last

        return running.eventually(reached)

    def subnets():
        return [item.properties["cidrBlock"] for item in sandbox.inventory("alicloud", network.account, SWITCH)]

    apply(until="settled")

    # The pull request moves the zone. A second stack that it leaves alone, and that was never applied, is not run.
    network.write(tmp_path / "base/network.yaml")
    for folder in ("base", "head"):
        Network("untouched").write(tmp_path / folder / "untouched.yaml")
    network.write(file, MOVE_ZONE)
    saved = stackwright("preview", "-f", "head", "--since", "base", "-o", "json")
    assert [each["stack"] for each in saved.json()["stacks"]] == [stack]
    with closing(ForgeServer("github")) as forge:
        target = ("--forge", "github", "--api-url", forge.url, "--repository", "acme/fleet", "--number", "7")
        stackwright(
            "comment", *target, stdin=saved.stdout, GITHUB_TOKEN=TOKEN, GITHUB_STEP_SUMMARY=None, NO_PROXY="127.0.0.1"
        )
    comment = forge.comments[0]["body"]
    assert '`cidrBlock`: `"10.60.0.0/19"` → `"10.60.32.0/19"` (forces the replacement)' in comment
    assert KEY_SECRET not in comment
    (line,) = re.findall(r"`(stackwright\.dev/approve: .+)`", comment)

    mark = sandbox.mark()
    other_plan = apply(("10.60.0.0/19", "10.60.96.0/19"), annotated(line), until="held").held
    assert other_plan.digest not in line
    assert sandbox.writes("alicloud", network.account, after=mark) == []
    (row,) = stackwright("list", "-o", "json").json()
    assert (row["state"], row["held"], row["digest"]) == ("held", True, other_plan.digest)

    apply(MOVE_ZONE, annotated(line), until="settled")
    assert subnets() == ["10.60.32.0/19"]

    # An object that is not in git is approved by the command.
    held = apply(until="held").held
    stackwright("approve", stack, held.digest)
    wait_for("settled")
    assert subnets() == ["10.60.0.0/19"]

    # A removed manifest shows as its stack's deletion.
    file.unlink()
    (removed,) = stackwright("preview", "-f", "head", "--since", "base", "-o", "json").json()["stacks"]
    assert (removed["removed"], [step["op"] for step in removed["steps"]]) == (True, ["delete"] * 15)

    # The same name in another environment is not this object's stack.
    assert "no stack named" in stackwright("release", network.stack("elsewhere"), code=2).stderr

    # Once released, the object goes at once and its network stays.
    mark = sandbox.mark()
    stackwright("release", stack)
    kubectl("delete", "infrastructure", "network", "-n", namespace, "--timeout=120s")
    assert stackwright("list", "-o", "json").json() == []
    assert sandbox.writes("alicloud", network.account, after=mark) == []
    assert subnets() == ["10.60.0.0/19"]
