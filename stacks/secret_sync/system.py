"""The secret-sync system."""

import threading
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from components.secret_sync.args import SecretSyncArgs
from stacks.kubernetes.adoption import find_object, owned_object
from stacks.manifests.document import Document, Kind
from stacks.manifests.secrets import SECRET
from stacks.secret_sync.decision import decide
from stacks.secret_sync.kinds import AUTH, CONFIG_MAP, CONNECTION, GROUP, ROOT_KINDS
from stacks.secret_sync.live_targets import is_marked, owned_targets
from stacks.secret_sync.loading import load_sync
from stacks.secret_sync.observed import Observed
from stacks.secret_sync.settings import SecretSyncSettings
from stacks.secret_sync.spec import Sync
from stacks.system import Context, Decision, Found, Mode, Owned, Plan, System, Wanted

if TYPE_CHECKING:
    from stacks.secret_sync.infisical.cloud_identity import CloudIdentity
    from stacks.secret_sync.infisical.sessions import Sessions
    from stacks.secret_sync.lease_keeper import LeaseKeeper

SyncPlan = Plan[Sync, Observed, SecretSyncArgs]


class SecretSyncSystem(System[Sync, Observed, SecretSyncArgs]):
    name = "secret-sync"
    sdk_modules = ("pulumi_kubernetes", "components.secret_sync.synced_targets")

    def __init__(
        self, settings: SecretSyncSettings | None = None, cloud_identity: "CloudIdentity | None" = None
    ) -> None:
        self.settings = settings or SecretSyncSettings()
        self._cloud_identity = cloud_identity
        self._keeper: LeaseKeeper | None = None
        self._lock = threading.Lock()

    @property
    def keeper(self) -> "LeaseKeeper":
        """Made on first use, so that offline commands load no HTTP client."""
        from stacks.secret_sync.infisical.sessions import Sessions
        from stacks.secret_sync.lease_keeper import LeaseKeeper

        with self._lock:
            self._keeper = self._keeper or LeaseKeeper(Sessions(self.settings, self._cloud_identity))
            return self._keeper

    @property
    def sessions(self) -> "Sessions":
        return self.keeper.sessions

    def kinds(self) -> Sequence[Kind]:
        return (*ROOT_KINDS, AUTH, CONNECTION, SECRET, CONFIG_MAP)

    def is_root(self, document: Document) -> bool:
        return document.ref.group == GROUP and any(document.kind == kind.kind for kind in ROOT_KINDS)

    def crds(self) -> Sequence[Mapping[str, Any]]:
        from stacks.secret_sync.crds import definitions

        return definitions()

    def load(self, context: Context) -> Sync:
        return load_sync(context, self.settings)

    def observe(self, context: Context, spec: Sync) -> Observed:
        if context.mode is Mode.OFFLINE:
            return Observed(deleting=context.deleting)
        from stacks.secret_sync.observation import observe

        return observe(context, spec, self.sessions)

    def decide(self, spec: Sync, observed: Observed, now: datetime) -> Decision[SecretSyncArgs]:
        return decide(spec, observed, now, timedelta(seconds=self.settings.lease_check_seconds))

    def perform(self, plan: SyncPlan, effect: Any) -> None:
        from stacks.secret_sync.performing import perform

        perform(plan, effect, self.keeper)

    @staticmethod
    def declare(args: SecretSyncArgs) -> Mapping[str, Any]:
        from components.secret_sync.synced_targets import SyncedTargets

        return {"targets": SyncedTargets("sync", args).targets}

    def find(self, plan: SyncPlan, wanted: Wanted) -> Sequence[Found]:
        # Observation has refused every target of the spec that is not ours to write.
        approved = set() if plan.observed.deleting else set(plan.observed.targets)
        return find_object(
            plan.context.require_cluster(),
            wanted,
            lambda live: live.ref in approved or is_marked(live, plan.spec.stack),
        )

    def owned(self, plan: SyncPlan) -> Sequence[Owned]:
        return [owned_object(live) for live in owned_targets(plan.context.require_cluster(), plan.spec)]

    def explain(self, args: SecretSyncArgs, op: str, resource_type: str, name: str, paths: Sequence[str]) -> str | None:
        if op == "update" and any(path.startswith(("data", "binaryData")) for path in paths):
            return "gets new values in place"
        return None
