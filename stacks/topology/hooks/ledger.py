"""Decides which lifecycle hooks are due and which hold the cluster back. It calls none: calls are effects."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from stacks.system import Context, Door, Mode
from stacks.topology.hooks.names import Hook
from stacks.topology.memory import Memory, Reply


@dataclass(frozen=True)
class HookCall:
    hook: Hook
    version: str = ""
    """The version that the hook is about. A reply for one version says nothing about another."""
    fields: Mapping[str, Any] = field(default_factory=dict)
    """The request, but for the Cluster."""
    can_block: bool = True

    @property
    def key(self) -> str:
        return f"{self.hook} for {self.version}" if self.version else str(self.hook)


@dataclass(kw_only=True)
class HookLedger:
    """Serves one decision. `pending`, `due` and `blocking` are its results."""

    now: datetime
    handled: Collection[str] = ()
    replies: Mapping[str, Reply] = field(default_factory=dict)
    hopeful: bool = False
    """For a preview: a hook that has not been asked yet is taken to agree."""
    insistent: bool = False
    """For a person who is waiting: a hook that blocks is asked again before the time that it named."""
    pending: dict[Hook, str] = field(default_factory=dict)
    """The hooks that are owed a call once the cluster gets to a version."""
    due: list[HookCall] = field(default_factory=list)
    blocking: dict[Hook, str] = field(default_factory=dict)
    retry_at: datetime | None = None

    @classmethod
    def open(cls, context: Context, handled: Collection[str], memory: Memory) -> "HookLedger":
        return cls(
            now=context.clock(),
            handled=handled,
            replies=memory.replies,
            hopeful=context.mode is not Mode.APPLY,
            insistent=context.door is not Door.CONTROLLER,
            pending=dict(memory.progress.pending_hooks),
        )

    def allows(self, call: HookCall) -> bool:
        if call.hook not in self.handled:
            return True
        reply = self.replies.get(call.key)
        if reply and reply.allowed and reply.until > self.now:
            return True
        if reply is None or reply.allowed:
            self.due.append(call)
            return self.hopeful or self.block(call.hook, "it has not answered yet")
        if self.insistent or reply.until <= self.now:
            self.due.append(call)
        self.retry_at = min(reply.until, self.retry_at or reply.until)
        return self.block(call.hook, reply.message)

    def next_look(self, poll: timedelta) -> timedelta:
        return min(poll, max(self.retry_at - self.now, timedelta(seconds=1))) if self.retry_at else poll

    def block(self, hook: Hook, message: str) -> bool:
        self.blocking[hook] = message
        return False

    def expect(self, hook: Hook, version: str) -> None:
        # While AfterClusterUpgrade is pending, the later steps of an upgrade do not ask BeforeClusterUpgrade again.
        marks_upgrade = hook is Hook.AFTER_CLUSTER_UPGRADE and Hook.BEFORE_CLUSTER_UPGRADE in self.handled
        if hook in self.handled or marks_upgrade:
            self.pending[hook] = version

    def discharge(self, call: HookCall) -> bool:
        """Whether the hook is not owed for the call's version, or has now agreed."""
        if self.pending.get(call.hook) != call.version:
            return True
        if not self.allows(call):
            return False
        del self.pending[call.hook]
        return True

    def abandon_other_versions(self, versions: Collection[str]) -> None:
        """An upgrade that was called off before it began owes nothing."""
        self.pending = {hook: version for hook, version in self.pending.items() if version in ("", *versions)}
