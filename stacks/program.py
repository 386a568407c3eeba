"""The program behind plain `pulumi up`: one pass over the object that the stack's configuration names."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pulumi
from pulumi.runtime.stack import wait_for_rpcs
from pulumi.runtime.sync_await import _sync_await

from stacks.errors import InputError, Problem, StackwrightError
from stacks.kubernetes.client import connect
from stacks.manifests.collection import load_manifests
from stacks.naming import DEFAULT_ENVIRONMENT, PROJECT, stack_name
from stacks.passes import make_plan, perform_effects
from stacks.registry import load_systems
from stacks.stack_program import MARKER_TYPE, StackProgram, check_marker
from stacks.system import AnyPlan, AnySystem, Context, Door, Effect, Mode


def run() -> None:
    try:
        _run_pass(*_configured())
    except StackwrightError as error:
        raise pulumi.RunError(str(error)) from None


def _run_pass(system: AnySystem, context: Context) -> None:
    plan = make_plan(system, context)
    stored = _stored_marker()
    check_marker(stored or {}, plan)
    if context.mode is Mode.APPLY:
        plan = perform_effects(system, plan, _announce)
    _report(plan)
    if plan.decision.args is not None:
        StackProgram.of(system, plan).run()
    elif stored is not None:
        # A program that declares nothing would have the engine delete everything.
        waiting = "; ".join(plan.decision.pending) or "it has nothing to apply"
        raise StackwrightError(f"The stack is left as it is: {waiting}. `stackwright up` waits until it can go on.")
    if context.mode is Mode.APPLY and plan.decision.final_effects:
        _sync_await(wait_for_rpcs())
        for effect in plan.decision.final_effects:
            _announce(effect)
            system.perform(plan, effect)


def _configured() -> tuple[AnySystem, Context]:
    config = pulumi.Config(PROJECT)
    paths, selector = config.get_object("manifests"), config.get("object")
    if not paths or not selector:
        message = "the stack's configuration lacks stackwright:manifests or stackwright:object"
        raise InputError(Problem(message=message, fix="`stackwright init -f FILE` writes it."))
    manifests = load_manifests(
        paths,
        load_systems(),
        namespace=config.get("namespace"),
        env_file=config.get("envFile"),
        relative_to=_project_folder(),
    ).require_clean()
    root = manifests.find_root(selector)
    environment = config.get("environment") or DEFAULT_ENVIRONMENT
    # Under any other name, the controller and the command line would make a second stack for the same object.
    if (expected := stack_name(environment, root.ref)) != pulumi.get_stack():
        message = f"the stack of {root.ref} in environment {environment} is {expected}, not {pulumi.get_stack()}"
        raise InputError(Problem(message=message, fix="`stackwright init -f FILE` writes its configuration."))
    cluster = connect()
    return root.system, Context(
        root=root.document,
        lookup=manifests.lookup(cluster),
        documents=manifests.in_order,
        mode=Mode.PREVIEW if pulumi.runtime.is_dry_run() else Mode.APPLY,
        door=Door.PULUMI,
        environment=environment,
        cluster=cluster,
        ambient_credentials=bool(config.get_bool("ambientCredentials")),
    )


def _project_folder() -> Path:
    here = Path.cwd()
    return next((folder for folder in (here, *here.parents) if (folder / "Pulumi.yaml").exists()), here)


def _stored_marker() -> Mapping[str, Any] | None:
    """The marker in this stack's own state. A stack reference would leave a resource that other doors lack."""
    stack = f"{pulumi.get_organization()}/{PROJECT}/{pulumi.get_stack()}"
    reply = pulumi.runtime.invoke("pulumi:pulumi:readStackResourceOutputs", {"stackName": stack}).value
    resources = (reply or {}).get("outputs") or {}
    return next((dict(found["outputs"]) for found in resources.values() if found["type"] == MARKER_TYPE), None)


def _announce(effect: Effect) -> None:
    if text := effect.describe():
        pulumi.log.info(text)


def _report(plan: AnyPlan) -> None:
    decision = plan.decision
    for warning in plan.context.warnings:
        pulumi.log.warn(str(warning))
    for note in decision.notes:
        pulumi.log.info(note)
    if plan.context.mode is Mode.PREVIEW:
        for effect in decision.listed_effects:
            pulumi.log.info(f"outside the stack: {effect}")
    if decision.pending:
        pulumi.export("pending", list(decision.pending))
