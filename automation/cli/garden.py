"""The commands for a running Garden."""

from datetime import timedelta
from typing import Annotated

import typer

from automation.cli.options import Format, KubeContext, Output, Stack, seconds
from automation.cli.output import note, print_json, say, usage_error
from automation.cli.session import Session
from stacks.garden import requests
from stacks.garden.notes import rotation_notes
from stacks.garden.rotation import OperationRefusedError, unknown_operation
from stacks.garden.settings import GardenSettings
from stacks.manifests.yaml_text import dump_value, load_value
from stacks.system import utc_now

_LONGEST_LIFETIME = timedelta(hours=24)
_LONGEST_USER_NAME = 64


def kubeconfig(
    stack: Stack,
    valid_for: Annotated[
        float, typer.Option(parser=seconds, metavar="DURATION", show_default="1h", help="At most 24h.")
    ] = 3600,
    user: Annotated[str, typer.Option(help="The name that the audit log shows.")] = "stackwright:admin",
    kube_context: KubeContext = None,
) -> None:
    """Print a short-lived admin kubeconfig for a virtual garden."""
    if not 0 < valid_for <= _LONGEST_LIFETIME.total_seconds():
        raise usage_error("--valid-for must be more than 0s and at most 24h, since a certificate cannot be revoked")
    if not 0 < len(user.encode()) <= _LONGEST_USER_NAME:
        raise usage_error(f"--user must have 1 to {_LONGEST_USER_NAME} characters")
    lifetime = timedelta(seconds=valid_for)
    with Session(kube_context=kube_context) as session:
        cluster = session.require_cluster()
        config = requests.admin_kubeconfig(
            cluster, stack, GardenSettings(), user=user, lifetime=lifetime, now=utc_now()
        )
    say(dump_value(load_value(config)))


def rotate(
    stack: Stack,
    operation: Annotated[
        str, typer.Argument(metavar="OPERATION", help="Gardener's name for it, such as `rotate-ca-start`.")
    ],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what it would do, and change nothing.")] = False,
    kube_context: KubeContext = None,
    output: Output = Format.TEXT,
) -> None:
    """Start or complete a rotation of a Garden's credentials."""
    if reason := unknown_operation(operation):
        raise usage_error(reason)
    with Session(kube_context=kube_context) as session:
        try:
            requested = requests.request_operation(
                session.require_cluster(), stack, operation, utc_now(), dry_run=dry_run
            )
        except OperationRefusedError as refusal:
            raise usage_error(refusal.message) from None
    notes = rotation_notes(requested.record)
    if output is Format.JSON:
        rotations = requested.record.dump()["rotations"]
        print_json({"stack": stack, "operation": operation, "dryRun": dry_run, "rotation": rotations, "notes": notes})
        return
    for text in notes:
        say(text)
    if dry_run:
        note("Nothing was changed.")
    else:
        who = "The controller, or `stackwright up`," if requested.by_annotation else "The next `stackwright up`"
        note(f"Requested {operation}. {who} carries it out.")
