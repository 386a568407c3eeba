"""Our program under the plain Automation API, as a peer. Each run is a process, so that it can be killed.

It gets the help that a person would give: a retry begins with `pulumi cancel`, and an update with a refresh.
"""

import multiprocessing
import os

from pulumi import automation as auto

from stacks.alicloud.system import AlicloudSystem
from stacks.naming import PROJECT
from stacks.passes import make_plan, perform_effects
from stacks.stack_program import StackProgram
from stacks.system import Mode
from tests.support.passes import make_context


def start(manifests, folder, *, destroy, retry=False):
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload([__name__, *AlicloudSystem.sdk_modules])
    process = processes.Process(target=_run, args=(manifests, str(folder), dict(os.environ), destroy, retry))
    process.start()
    return process


def _run(manifests, folder, environment, destroy, retry):
    os.environ.update(environment)
    system = AlicloudSystem()
    context = make_context(system, manifests, mode=Mode.APPLY, environment=environment["STACKWRIGHT_ENVIRONMENT"])
    plan = perform_effects(system, make_plan(system, context))
    options = auto.LocalWorkspaceOptions(work_dir=folder)
    stack = auto.create_or_select_stack(context.stack, PROJECT, StackProgram.of(system, plan).run, opts=options)
    try:
        if retry:
            stack.cancel()
        if destroy:
            # The SDK has no keyword for --ignore-protect.
            arguments = ["destroy", "--yes", "--skip-preview", "--ignore-protect", "--stack", stack.name]
            stack.workspace.pulumi_command.run(arguments, folder, {})
        else:
            stack.up(refresh=retry or None)
    except auto.CommandError:
        os._exit(1)
