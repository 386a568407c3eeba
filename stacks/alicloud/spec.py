"""Loads an Infrastructure with its Secret and its Cluster."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from components.alicloud.args import AccessKey
from components.values import UNKNOWN
from stacks.alicloud.credentials import read_access_key
from stacks.alicloud.flow_state import has_checkpoint
from stacks.alicloud.models import CLUSTER, InfrastructureConfig, InfrastructureSpec, Target
from stacks.alicloud.rules import CONFIG, broken_rules, doubtful_zones
from stacks.alicloud.shoot import Shoot, read_shoot
from stacks.errors import InputError, MissingInputError
from stacks.manifests.document import Document
from stacks.manifests.models import parse
from stacks.system import Context, Door, Mode

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Spec:
    root: Document
    stack: str
    region: str
    deleting: bool
    access_key: AccessKey | None
    """None under ambient credentials."""
    config: InfrastructureConfig | None
    """None only in a deletion, which a broken config must not prevent."""
    shoot: Shoot | None
    """None offline or in a deletion, when the Cluster is not to be had."""

    lost_secret: bool = False
    """The Secret can never come back, and only the key in the stack's state can still delete the network."""

    @property
    def cluster(self) -> str:
        return self.root.namespace


class _Findings:
    """Collects the errors of independent steps, so that all are reported at once."""

    def __init__(self) -> None:
        self.errors: list[InputError] = []

    def attempt(self, step: Callable[[], T]) -> T | None:
        try:
            return step()
        except InputError as error:
            self.errors.append(error)
            return None

    def error(self) -> InputError:
        problems = dict.fromkeys(problem for error in self.errors for problem in error.problems)
        # Waiting helps only if all that is wrong may yet appear.
        worst = next((error for error in self.errors if not isinstance(error, MissingInputError)), self.errors[0])
        return self.errors[0] if len(self.errors) == 1 else InputError(problems, code=worst.code, remedy=worst.remedy)


def load_spec(context: Context) -> Spec:
    root = context.root
    findings = _Findings()
    network_findings = _Findings() if context.deleting else findings
    network_findings.attempt(lambda: parse(root, InfrastructureSpec, at=("spec",)))
    # A misspelt field has just been reported, and would be again as a missing one.
    target = (_Findings() if findings.errors else findings).attempt(lambda: parse(root, Target, at=("spec",)))
    region = target.region if target else ""
    lost_secret = target is not None and _has_lost_secret(context, target)
    access_key = findings.attempt(lambda: _access_key(context, target)) if target and not lost_secret else None
    shoot = network_findings.attempt(lambda: _shoot(context, region))
    has_config = isinstance(root.get(*CONFIG), dict)
    config = network_findings.attempt(lambda: _config(context, region, shoot)) if has_config else None
    if findings.errors:
        raise findings.error()
    return Spec(
        root=root,
        stack=context.stack,
        region=region,
        deleting=context.deleting,
        access_key=AccessKey(id=UNKNOWN, secret=UNKNOWN) if lost_secret else access_key,
        lost_secret=lost_secret,
        config=config,
        shoot=shoot,
    )


def _access_key(context: Context, target: Target) -> AccessKey | None:
    if context.ambient_credentials:
        return None
    namespace, name = target.secret_ref.namespace or context.root.namespace, target.secret_ref.name
    if_missing = context.root.problem(
        ("spec", "secretRef"), f"Secret {namespace}/{name} was not found", "Add it to the files or to the cluster."
    )
    return read_access_key(context, namespace, name, if_missing)


def _has_lost_secret(context: Context, target: Target) -> bool:
    """Deleting a namespace removes its Secrets at once, and lets nobody make them again."""
    if not context.deleting or context.door is not Door.CONTROLLER or not has_checkpoint(context.root):
        return False
    name = target.secret_ref.namespace or context.root.namespace
    if context.lookup.get("v1", "Secret", target.secret_ref.name, name):
        return False
    namespace = context.require_cluster().get("v1", "Namespace", name)
    return namespace is not None and namespace.get("metadata", "deletionTimestamp") is not None


def _shoot(context: Context, region: str) -> Shoot | None:
    name = context.root.namespace
    cluster = context.lookup.get(CLUSTER.api_version, CLUSTER.kind, name)
    if cluster is not None:
        return read_shoot(cluster, region)
    problem = context.root.problem(
        ("metadata", "namespace"),
        f"Cluster {name}, which holds the shoot's ranges, was not found",
        f"Add a Cluster of {CLUSTER.api_version} with that name to the files or to the cluster.",
    )
    if context.mode is not Mode.OFFLINE:
        raise MissingInputError(problem)
    context.warn(problem)
    return None


def _config(context: Context, region: str, shoot: Shoot | None) -> InfrastructureConfig:
    root = context.root
    config = parse(root, InfrastructureConfig, at=CONFIG)
    if problems := list(broken_rules(root, config, region, shoot.networking if shoot else None)):
        raise InputError(problems)
    for doubt in doubtful_zones(root, config, region):
        context.warn(doubt)
    return config
