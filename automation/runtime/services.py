"""What all passes share, and what the controller keeps in memory about each root object."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from automation.runtime.dependencies import Dependencies
from automation.runtime.drift import Drift
from automation.runtime.events import EventRecorder
from automation.runtime.keys import Key
from automation.runtime.metrics import Metrics
from automation.runtime.settings import RuntimeSettings
from automation.runtime.slots import EngineSlots
from stacks.kubernetes.client import KubernetesCluster

if TYPE_CHECKING:
    from automation.driver.driver import Driver


@dataclass(frozen=True, kw_only=True)
class Services:
    settings: RuntimeSettings
    cluster: KubernetesCluster
    driver: "Driver"
    slots: EngineSlots
    dependencies: Dependencies
    events: EventRecorder
    metrics: Metrics
    clock: Callable[[], datetime]
    wake: Callable[[Key], None]
    may_write: Callable[[], bool]
    """False once this replica no longer leads, or has cancelled its runs."""


@dataclass(kw_only=True, slots=True)
class Memory:
    """None of it needs to outlive the process."""

    uid: str
    drift: Drift
    state: str | None = None
    """As the metric `stackwright_objects` counts it."""
    unfinished: bool = False
    """A pass began its work and did not reach its end."""
    look_again_at: float | None = None
    """On the monotonic clock."""
    costly_passes: int = 0
    last_preview: int | None = None
    is_checked: bool = False
