"""The work on a cluster that its stack does not own."""

from dataclasses import dataclass, field
from datetime import timedelta

from stacks.manifests.document import Document
from stacks.system import Context
from stacks.topology.hooks.extensions import Extensions
from stacks.topology.hooks.ledger import HookCall
from stacks.topology.inputs.source import ClusterSource
from stacks.topology.live.leftovers import our_objects
from stacks.topology.memory import Memory, Progress, Reply, record_store, update_memory
from stacks.topology.trees import Manifest

# Long enough for the write that a hook has allowed, and short enough that a stalled upgrade asks again.
_CONSENT_LASTS = timedelta(minutes=10)


@dataclass(frozen=True)
class Remember:
    progress: Progress

    def describe(self) -> str:
        pending = ", ".join(sorted(self.progress.pending_hooks))
        return f"Record the topology at {self.progress.version}" + (f", with {pending} pending" if pending else "")

    def perform(self, context: Context) -> None:
        update_memory(context, lambda memory: Memory(progress=self.progress, replies=memory.replies))


@dataclass(frozen=True)
class CallHook:
    call: HookCall
    extensions: Extensions = field(repr=False)
    cluster: Manifest = field(repr=False)

    def describe(self) -> str:
        return f"Call the hook {self.call.key}"

    def perform(self, context: Context) -> None:
        seconds, message = self.extensions.call_all(self.call.hook, {"cluster": self.cluster, **self.call.fields})
        now, allowed = context.clock(), not (seconds and self.call.can_block)
        until = now + (_CONSENT_LASTS if allowed else timedelta(seconds=seconds))

        def with_reply(memory: Memory) -> Memory:
            replies = {key: reply for key, reply in memory.replies.items() if reply.until > now - _CONSENT_LASTS}
            replies[self.call.key] = Reply(allowed=allowed, message=message, until=until)
            return Memory(progress=memory.progress, replies=replies)

        update_memory(context, with_reply)


@dataclass(frozen=True)
class CreateCluster:
    """A patch that saw no UID at first and one later would roll the new machines."""

    manifest: Manifest = field(repr=False)

    def describe(self) -> str:
        return "Create the Cluster ahead of the rest, since patches may read its UID"

    def perform(self, context: Context) -> None:
        context.require_cluster().apply(self.manifest)


@dataclass(frozen=True)
class Delete:
    target: Document
    why: str

    def describe(self) -> str:
        return f"Delete {self.target.ref}, {self.why}"

    def perform(self, context: Context) -> None:
        context.require_cluster().delete(self.target)


@dataclass(frozen=True)
class CleanUp:
    """After the Cluster has gone. It finds what state has lost, and the former templates that were never in it."""

    types: tuple[tuple[str, str], ...]

    def describe(self) -> str:
        return "Delete the cluster's remaining templates and its record"

    def perform(self, context: Context) -> None:
        cluster = context.require_cluster()
        for live in our_objects(cluster, ClusterSource(context.root), self.types):
            cluster.delete(live)
        record_store(context).delete()


@dataclass(frozen=True)
class Forget:
    def describe(self) -> str:
        return "Delete the cluster's record"

    def perform(self, context: Context) -> None:
        record_store(context).delete()


TopologyEffect = Remember | CallHook | CreateCluster | Delete | CleanUp | Forget
