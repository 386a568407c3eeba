"""A person's `pulumi up` holds its lock against everything short of `unlock --force`."""

import json

from automation.runtime.annotations import last_pass
from sandbox.core.faults import Effect
from stacks.alicloud.system import AlicloudSystem
from stacks.manifests.document import Document
from tests.chaos.alicloud_subject import Network


def test_the_lock_of_a_live_pulumi_up_is_never_broken(
    sandbox, kube, crds, namespace, stackwright, pulumi, controller, tmp_path
):
    crds.install(AlicloudSystem().crds())
    network = Network(sandbox, kube, namespace)
    (tmp_path / "network.json").write_text(
        json.dumps({"apiVersion": "v1", "kind": "List", "items": network.manifests(0)})
    )
    stackwright("init", "-f", "network.json")
    [configuration] = tmp_path.glob("Pulumi.*.yaml")
    stack = configuration.name.removeprefix("Pulumi.").removesuffix(".yaml")
    pulumi("stack", "init", stack)
    trap = network.trap(3, Effect.BLOCK_AFTER)
    person = pulumi.start("up", "--yes", "--skip-preview", "--skip-plugin-pre-install", "--stack", stack)
    person.eventually(trap.reached)

    running = controller("alicloud")
    network.apply(0)
    waiting = running.eventually(lambda: (kube.get(network.path).get("status") or {}).get("lastError"))
    assert f"(pid {person.pid})" in waiting["description"]
    assert last_pass(Document(kube.get(network.path))).reason == "StackLocked"
    assert f"(pid {person.pid})" in stackwright("unlock", stack, code=1).stderr

    trap.release()
    assert person.wait() == 0
    written = network.count_writes()
    running.eventually(network.is_ready)
    assert network.count_writes() == written
    assert set(network.contents().values()) == {1}
