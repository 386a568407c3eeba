"""Our program under the plain Automation API, as a peer: `python -m tests.chaos.plain_automation OPERATION JSON`.

It gets the help that a person would give: every run begins with `pulumi cancel`, and every update with a refresh.
"""

import json
import os
import sys
from contextlib import suppress

from pulumi import automation as auto

from stacks.alicloud.system import AlicloudSystem
from stacks.naming import PROJECT
from stacks.passes import make_plan, perform_effects
from stacks.stack_program import StackProgram
from stacks.system import Mode
from tests.support.passes import make_context


def run(operation, manifests):
    system = AlicloudSystem()
    context = make_context(system, manifests, mode=Mode.APPLY, environment=os.environ["STACKWRIGHT_ENVIRONMENT"])
    plan = perform_effects(system, make_plan(system, context))
    stack = auto.create_or_select_stack(context.stack, PROJECT, StackProgram.of(system, plan).run)
    with suppress(auto.CommandError):
        stack.cancel()
    if operation == "destroy":
        stack.workspace.pulumi_command.run(
            ["destroy", "--yes", "--skip-preview", "--ignore-protect", "--stack", stack.name],
            stack.workspace.work_dir,
            {},
        )
    else:
        stack.up(refresh=True)


if __name__ == "__main__":
    run(sys.argv[1], json.loads(sys.argv[2]))
