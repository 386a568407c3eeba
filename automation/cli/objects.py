"""The commands that act on a stack's object in the cluster: `approve` and `release`."""

import re
import sys
from typing import Annotated

import typer

from automation.cli import options
from automation.cli.locate import find_object
from automation.cli.output import confirm, print_warning, say, usage_error
from automation.cli.session import Session
from automation.cli.state import unknown_stack
from automation.controllers.registry import load_controller
from automation.driver.options import APPROVE_ANNOTATION
from automation.review.saved import DIGEST_PATTERN
from automation.runtime.annotations import SUSPEND, last_pass
from automation.runtime.release import release_object
from automation.runtime.writer import RootWriter
from stacks.naming import DEFAULT_ENVIRONMENT


def approve(
    stack: options.Stack,
    digest: Annotated[str, typer.Argument(metavar="DIGEST", help="From a live preview, or the object's status.")],
    namespace: options.Namespace = None,
    kube_context: options.KubeContext = None,
    environment: options.Environment = DEFAULT_ENVIRONMENT,
    systems: options.Systems = None,
) -> None:
    """Approve a held plan by annotating its object, for the controller to act on.

    If the manifest is kept in git, commit the annotation instead. For `up`, use `--approve`.
    """
    if not re.fullmatch(DIGEST_PATTERN, digest):
        raise usage_error(f"{digest!r} is not a digest", "Copy it from `stackwright preview` or `stackwright list`.")
    with Session(kube_context, namespace, environment, systems) as session:
        root = find_object(session, stack)
        if root is None:
            fix = f"Check the name and --context, or run `stackwright up --approve {digest}`."
            raise usage_error(f"no object in the cluster belongs to stack {stack}", fix)
        RootWriter(session.require_cluster(), root.document).set_metadata(annotations={APPROVE_ANNOTATION: digest})
    remembered = last_pass(root.document)
    if remembered and remembered.held and remembered.held.digest != digest:
        print_warning(f"the plan that is held now has the digest {remembered.held.digest}, so it stays held.")
    say(f"Annotated {root.document.ref} with {APPROVE_ANNOTATION}: {digest}")


def release(
    stack: options.Stack,
    yes: options.Yes = False,
    namespace: options.Namespace = None,
    kube_context: options.KubeContext = None,
    environment: options.Environment = DEFAULT_ENVIRONMENT,
    systems: options.Systems = None,
) -> None:
    """Let go of a stack: remove its state and its object's finalizer, and delete nothing that it made.

    The object is suspended, so that a running controller does not adopt everything again.
    """
    with Session(kube_context, namespace, environment, systems) as session:
        root = find_object(session, stack) if session.cluster else None
        known = [summary.stack for summary in session.driver.stacks()]
        if root is None and stack not in known:
            raise unknown_stack(stack, known)
        if not yes and sys.stdin.isatty():
            confirm(f"Forget stack {stack}? Its resources stay, and nothing will manage them.")
        if root:
            RootWriter(session.require_cluster(), root.document).set_metadata(annotations={SUSPEND: "true"})
        # The finalizer goes last: while a run holds the lock this fails, and the object must still be there.
        session.driver.forget(stack)
        if root:
            finalizer = load_controller(root.system).finalizer(root.document)
            release_object(session.require_cluster(), root.document, finalizer)
    say(f"Released {stack}. Nothing was deleted.")
    if stack not in known:
        print_warning("this backend had no state for the stack. If the controller uses another, release it there too.")
    if root and not root.document.get("metadata", "deletionTimestamp"):
        say(f"{root.document.ref} is suspended. To manage it again, remove its annotation {SUSPEND}.")
