"""The work that follows a complete rollout, one step at a time. Pure.

Each step ends by writing the record, and the pass then decides again. A step that changes the arguments is thereby
followed by a rollout before the next one is taken.
"""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from components.garden import names
from stacks.garden import access, encryption, health, rotation
from stacks.garden.effects import (
    TOKEN_RENEWAL_ANNOTATION,
    AskSeeds,
    DeleteKeys,
    GardenEffect,
    Relabel,
    Remember,
    RenewTokens,
    ReportHold,
    SnapshotEtcd,
    WriteAccess,
)
from stacks.garden.observation import Observed
from stacks.garden.record import Checkpoint, Credential, GardenRecord, Phase
from stacks.garden.secrets.catalog import KeyPlan
from stacks.garden.spec import GardenSpec

RENEW_ACCESS = "renew-garden-access-secrets"
RENEW_KUBECONFIG = "renew-kubeconfig"


@dataclass(frozen=True)
class Step:
    effects: Sequence[GardenEffect] = ()
    waiting_for: str | None = None
    hold: ReportHold | None = None


@dataclass(frozen=True, kw_only=True)
class FollowUps:
    spec: GardenSpec
    observed: Observed
    record: GardenRecord
    keys: KeyPlan
    now: datetime
    seed_timeout: timedelta

    def next_step(self) -> Step | None:
        steps = (
            self._write_access,
            self._second_rollout,
            self._rewrite,
            self._renew_tokens,
            self._renew_seed_access,
            self._renew_seed_kubeconfigs,
            self._clean_up,
            self._finish,
        )
        return next((step for take in steps if (step := take())), None)

    def remaining(self) -> list[str]:
        """Why another pass is needed after this one's rollout."""
        record = self.record
        reasons = [] if record.seed_authorizer else ["The Seed authorizer is switched on once its webhook runs"]
        for credential in rotation.unfinished(record):
            reasons.append(
                f"The rotation of the {rotation.TITLES[credential]} is {record.phase(credential) or 'under way'}"
            )
        if encryption.is_changing(record, encryption.wanted_resources(self.spec.garden)):
            reasons.append("The list of encrypted resources is being changed")
        if not reasons and (self._clean_up() or self._write_access()):
            reasons.append("Old keys are deleted, and the access kubeconfigs written, after the rollout")
        return reasons

    def _due(self, credential: Credential, checkpoint: Checkpoint) -> bool:
        return self.record.phase(credential) is Phase.PREPARING and checkpoint not in self.record.checkpoints

    def _step(self, checkpoint: Checkpoint, *effects: GardenEffect) -> Step:
        return Step(
            [*effects, Remember(f"Record the checkpoint {checkpoint}", self.record.reached(checkpoint, self.now))]
        )

    def _bundle(self, ca: str) -> bytes:
        return self.observed.secret_data(self.keys.names[f"{ca}-bundle"], "bundle.crt") or b""

    def _write_access(self) -> Step | None:
        servers = {
            names.EXTERNAL_ACCESS_SECRET: access.external_server(self.spec.garden.virtual_cluster.domains[0]),
            names.INTERNAL_ACCESS_SECRET: access.INTERNAL_SERVER,
        }
        bundle = self._bundle("ca")
        stale = [
            WriteAccess(secret, server, bundle)
            for secret, server in servers.items()
            if not bundle or base64.b64encode(bundle) not in self._words_of(secret)
        ]
        return Step(stale) if stale else None

    def _words_of(self, secret: str) -> list[bytes]:
        """The resource manager rewrites the kubeconfig, as YAML or as JSON."""
        return (self.observed.secret_data(secret, "kubeconfig") or b"").replace(b'"', b" ").split()

    def _second_rollout(self) -> Step | None:
        """Every replica now trusts what it needs to, so the next rollout may start using it."""
        record, learnt = self.record, []
        if self.spec.garden.virtual_cluster.highly_available and self._due(Credential.CA, Checkpoint.PEER_CA_TRUSTED):
            record = record.reached(Checkpoint.PEER_CA_TRUSTED, self.now)
            learnt.append("every etcd member trusts the new peer CA")
        if self._due(Credential.ENCRYPTION_KEY, Checkpoint.NEW_KEY_KNOWN):
            record = record.reached(Checkpoint.NEW_KEY_KNOWN, self.now)
            learnt.append("every API server knows the new encryption key")
        wanted = encryption.wanted_resources(self.spec.garden)
        if record.encrypting is None and record.encrypted_resources != wanted:
            record = record.changed(encrypting=wanted)
            learnt.append("every API server can read both lists of encrypted resources")
        return Step([Remember(f"Record that {' and '.join(learnt)}", record)]) if learnt else None

    def _rewrite(self) -> Step | None:
        record, phase = self.record, self.record.phase(Credential.ENCRYPTION_KEY)
        changing, resources = record.encrypting is not None, encryption.to_rewrite(record)
        if changing or phase is Phase.PREPARING:
            if Checkpoint.REWRITTEN not in record.checkpoints:
                key = self.keys.names["kube-apiserver-etcd-encryption-key"]
                return self._step(Checkpoint.REWRITTEN, Relabel(resources, key))
            if (
                self.spec.garden.virtual_cluster.etcd.main.backup
                and Checkpoint.SNAPSHOT_TAKEN not in record.checkpoints
            ):
                return self._step(Checkpoint.SNAPSHOT_TAKEN, SnapshotEtcd(self._bundle("ca-etcd")))
        if changing:
            done = record.without(rotation.ENCRYPTION_CHECKPOINTS).changed(
                encrypted_resources=record.encrypting, encrypting=None
            )
            return Step([Relabel(resources, None), Remember("Record the new list of encrypted resources", done)])
        if phase is Phase.COMPLETING and Checkpoint.LABELS_REMOVED not in record.checkpoints:
            return self._step(Checkpoint.LABELS_REMOVED, Relabel(resources, None))
        return None

    def _renew_tokens(self) -> Step | None:
        if self._due(Credential.SERVICE_ACCOUNT_KEY, Checkpoint.TOKENS_REQUESTED):
            return self._step(Checkpoint.TOKENS_REQUESTED, RenewTokens())
        if self.record.phase(Credential.SERVICE_ACCOUNT_KEY) is not Phase.PREPARING:
            return None
        old = [
            name
            for name, secret in self.observed.secrets.items()
            if names.TOKEN_SECRET_LABELS.items() <= secret.labels.items()
            and TOKEN_RENEWAL_ANNOTATION not in secret.annotations
        ]
        return Step(waiting_for=f"These Secrets have no new token yet: {', '.join(old)}") if old else None

    def _renew_seed_access(self) -> Step | None:
        checkpoints = (Checkpoint.SEED_ACCESS_REQUESTED, Checkpoint.SEED_ACCESS_RENEWED)
        return self._renew_seeds(Credential.SERVICE_ACCOUNT_KEY, RENEW_ACCESS, *checkpoints)

    def _renew_seed_kubeconfigs(self) -> Step | None:
        checkpoints = (Checkpoint.SEED_KUBECONFIG_REQUESTED, Checkpoint.SEED_KUBECONFIG_RENEWED)
        return self._renew_seeds(Credential.CA, RENEW_KUBECONFIG, *checkpoints)

    def _renew_seeds(
        self, credential: Credential, operation: str, asked: Checkpoint, renewed: Checkpoint
    ) -> Step | None:
        if not self._due(credential, renewed):
            return None
        seeds = self.observed.virtual.seed_operations
        if seeds is None:
            return Step(waiting_for="gardener-apiserver does not list the Seeds")
        if asked not in self.record.checkpoints:
            busy = [
                f"Seed {name} carries the operation {other}"
                for name, other in seeds.items()
                if other not in (None, operation)
            ]
            if busy:
                return _held("SeedBusy", f"{'; '.join(busy)}. It must finish before {operation} can be asked for")
            return self._step(asked, AskSeeds(operation))
        silent = ", ".join(f"Seed {name}" for name, carried in seeds.items() if carried == operation)
        if not silent:
            return self._step(renewed)
        if self.now - self.record.checkpoints[asked] < self.seed_timeout:
            return Step(waiting_for=f"Waiting for {silent} to carry out {operation}")
        return _held(
            "SeedNotAnswering", f"No answer to {operation} from {silent}. Repair its gardenlet, or remove the Seed"
        )

    def _clean_up(self) -> Step | None:
        # The stack's own workloads no longer mount these, but someone else's may.
        workloads = self.observed.workloads.values()
        unused = tuple(name for name in self.keys.unused if not any(health.mounts(each, name) for each in workloads))
        return Step([DeleteKeys(unused)]) if unused else None

    def _finish(self) -> Step | None:
        record, finished = self.record, []
        for credential in rotation.unfinished(record):
            record = rotation.finish(record, credential, self.now)
            finished.append(f"the {rotation.TITLES[credential]} is {record.phase(credential) or Phase.COMPLETED}")
        text = f"Record that the rotation of {', and that of '.join(finished)}"
        return Step([Remember(text, record)]) if finished else None


def _held(code: str, reason: str) -> Step:
    return Step(waiting_for=reason, hold=ReportHold(code, f"The rotation is held. {reason}."))
