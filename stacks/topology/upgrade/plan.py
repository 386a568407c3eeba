"""The versions that an upgrade goes through."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from stacks.errors import Remedy, StackwrightError
from stacks.topology.versions import Version

_MOST_MINORS_OF_SKEW = 3


@dataclass(frozen=True, kw_only=True)
class Versions:
    target: str
    control_plane: str
    oldest_worker: str | None

    @property
    def are_reached(self) -> bool:
        return self.control_plane == self.target and self.oldest_worker in (None, self.target)


@dataclass(frozen=True)
class UpgradePlan:
    """The steps that are still to come."""

    control_plane: tuple[str, ...] = ()
    workers: tuple[str, ...] = ()


def oldest(workers: Iterable[str], control_plane: str) -> str | None:
    """Of two that differ only in build tags, the one that the control plane has is the newer."""
    return min(workers, key=lambda text: (Version.parse(text).precedence, text == control_plane), default=None)


def direct_plan(versions: Versions) -> UpgradePlan:
    target = versions.target
    return UpgradePlan(
        () if versions.control_plane == target else (target,),
        () if versions.oldest_worker in (None, target) else (target,),
    )


def plan_through(offered: Sequence[str], versions: Versions) -> UpgradePlan:
    """Through the newest offered version of each minor on the way."""
    if versions.control_plane == versions.target:
        return completed(UpgradePlan(), versions)
    start, end = Version.parse(versions.control_plane), Version.parse(versions.target)
    ordered = sorted(offered, key=lambda text: Version.parse(text).precedence)
    newest = {_minor(text): text for text in ordered}
    between = [newest[minor] for minor in range(start.minor + 1, end.minor) if minor in newest]
    return completed(UpgradePlan((*between, versions.target)), versions)


def completed(plan: UpgradePlan, versions: Versions) -> UpgradePlan:
    """Checks a plan. Unless it says otherwise, workers take as few steps as Kubernetes' version skew allows."""
    _check_steps("the control plane", versions.control_plane, plan.control_plane, versions.target, 1)
    start = versions.oldest_worker
    if start is None or start == versions.target:
        return UpgradePlan(plan.control_plane)
    stations = (versions.control_plane, *plan.control_plane)
    workers = plan.workers
    if not workers:
        by_minor = {_minor(text): text for text in stations}
        minors = range(_minor(start) + _MOST_MINORS_OF_SKEW, _minor(versions.target), _MOST_MINORS_OF_SKEW)
        workers = (*(by_minor[minor] for minor in minors if minor in by_minor), versions.target)
    if strays := [step for step in workers if step not in stations]:
        raise _invalid(f"takes the workers to {strays[0]}, where the control plane does not stop")
    _check_steps("the workers", start, workers, versions.target, _MOST_MINORS_OF_SKEW)
    return UpgradePlan(plan.control_plane, workers)


def _check_steps(who: str, start: str, steps: Sequence[str], target: str, most_minors: int) -> None:
    for before, after in pairwise((start, *steps)):
        if not Version.parse(after).is_upgrade_from(Version.parse(before)):
            raise _invalid(f"takes {who} from {before} back to {after}")
        if _minor(after) - _minor(before) > most_minors:
            raise _invalid(f"takes {who} from {before} to {after}, which needs a step between")
    if (start, *steps)[-1] != target:
        raise _invalid(f"does not take {who} to {target}")


def _minor(text: str) -> int:
    return Version.parse(text).minor


def _invalid(reason: str) -> StackwrightError:
    return StackwrightError(f"The upgrade plan {reason}.", remedy=Remedy.PERSON, code="InvalidUpgradePlan")
