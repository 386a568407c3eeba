"""The simulated provider under plain `pulumi` and the real SDK, with no code of the product."""

import json

from sandbox.alicloud import tokens

PROGRAM = """
import os
import pulumi
import pulumi_alicloud as alicloud

provider = alicloud.Provider(
    "cloud",
    region="cn-beijing",
    access_key=pulumi.Output.secret(os.environ["KEY_ID"]),
    secret_key=pulumi.Output.secret(os.environ["KEY_SECRET"]),
)
options = pulumi.ResourceOptions(provider=provider)
vpc = alicloud.vpc.Network("vpc", cidr_block="10.0.0.0/16", opts=options)
alicloud.vpc.Switch("switch", vpc_id=vpc.id, zone_id="cn-beijing-f", cidr_block=os.environ["RANGE"], opts=options)
"""


def test_a_killed_run_makes_no_held_write_and_a_new_range_replaces(sandbox, pulumi, tmp_path, monkeypatch):
    key = sandbox.control("alicloud", "new_key")
    account = key["account"]
    for name, value in {"KEY_ID": key["accessKeyID"], "KEY_SECRET": key["accessKeySecret"]}.items():
        monkeypatch.setenv(name, value)
    (tmp_path / "Pulumi.yaml").write_text("name: plain\nruntime: python\n")
    (tmp_path / "__main__.py").write_text(PROGRAM)
    up = ("up", "--yes", "--skip-preview", "--skip-plugin-pre-install")
    pulumi("stack", "init", "only")

    held = sandbox.at_write("alicloud", account, 2, "block-before")
    run = pulumi.start(*up, RANGE="10.0.1.0/24")
    run.eventually(held.reached)
    run.kill()
    held.release()
    assert [item.type for item in sandbox.inventory("alicloud", account)] == [tokens.VPC]

    pulumi("cancel", "--yes")
    pulumi(*up, RANGE="10.0.1.0/24")
    mark = sandbox.mark()
    pulumi(*up, "--refresh", RANGE="10.0.2.0/24")
    assert [call.action for call in sandbox.writes("alicloud", account, after=mark)] == [
        "CreateVSwitch",
        "DeleteVSwitch",
    ]
    assert key["accessKeySecret"] not in json.dumps(pulumi("stack", "export").json())
