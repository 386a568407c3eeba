"""The changes of version that upstream's webhook refuses."""

from stacks.errors import InputError
from stacks.topology.api import SKIP_VERSION_CHECK
from stacks.topology.inputs.blueprint import Blueprint
from stacks.topology.upgrade.situation import Situation
from stacks.topology.versions import Version


def checks_version(blueprint: Blueprint) -> bool:
    return SKIP_VERSION_CHECK not in blueprint.source.annotations


def require_reachable(blueprint: Blueprint, running: str) -> None:
    """Refuses a downgrade, and a jump over a minor version unless the class plans the steps between."""
    text = blueprint.topology.version
    target, current = Version.parse(text), Version.parse(running)
    if target.release < current.release:
        raise _refusal(blueprint, f"cannot go down from {running} to {text}", f"Use {running} or later.")
    if not blueprint.plans_upgrades and target.release >= (current.major, current.minor + 2, 0):
        fix = f"Upgrade to v{current.major}.{current.minor + 1} first, or list kubernetesVersions in the class."
        raise _refusal(blueprint, f"cannot skip a minor version from {running} to {text}", fix)


def require_settled(blueprint: Blueprint, situation: Situation, accepted: str | None) -> None:
    """Refuses a new version while the cluster is on its way to the `accepted` one. Calling that off is allowed."""
    state, target = situation.control_plane, situation.target
    if state is None or target in (accepted, state.version):
        return
    if not situation.in_steps and Version.parse(target).minor == Version.parse(state.version).minor:
        return
    behind = [slot.worker for slot, w in situation.workers.items() if w.upgrading or w.version != state.version]
    if state.provisioning:
        reason = "the control plane is still being provisioned"
    elif state.upgrading:
        reason = f"the control plane is still upgrading to {state.version}"
    elif behind:
        reason = f"worker {', '.join(behind)} has not reached {state.version}"
    else:
        return
    fix = f"Keep {accepted or state.version} until that has finished."
    raise _refusal(blueprint, f"cannot change to {target} while {reason}", fix)


def _refusal(blueprint: Blueprint, message: str, fix: str) -> InputError:
    return InputError(blueprint.source.problem(("spec", "topology", "version"), message, fix), code="VersionRefused")
