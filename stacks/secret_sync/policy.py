"""What an object may reach beyond its own namespace and the default host.

Whoever can create an object could otherwise send any Secret of the cluster to a host of their choice.
"""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from stacks.secret_sync.access import CLOUD_METHODS, Login, Method
from stacks.secret_sync.hosts import origin
from stacks.secret_sync.settings import PREFIX, SecretSyncSettings


@dataclass(frozen=True)
class Refusal:
    message: str
    setting: str
    entry: str

    @property
    def fix(self) -> str:
        return f"An administrator can allow it by adding {self.entry} to {PREFIX}{self.setting}."


@dataclass(frozen=True, kw_only=True)
class Policy:
    """The rules for the objects of one namespace. Each method yields nothing if the thing is allowed."""

    settings: SecretSyncSettings
    namespace: str
    trusted_host: str | None
    ambient_credentials: bool = False

    def host(self, host: str) -> Iterator[Refusal]:
        wanted = origin(host)
        allowed = [origin(entry) or entry.rstrip("/") for entry in self.settings.allow_hosts]
        if host != self.trusted_host and not (wanted and _matches(wanted, allowed)):
            yield Refusal(f"{host} is not the default Infisical host", "ALLOW_HOSTS", wanted)

    def reading(self, other: str) -> Iterator[Refusal]:
        pair = f"{self.namespace}:{other}"
        if other != self.namespace and not _matches(pair, self.settings.allow_read_from):
            yield Refusal(f"may not read from namespace {other}", "ALLOW_READ_FROM", pair)

    def writing(self, other: str) -> Iterator[Refusal]:
        pair = f"{self.namespace}:{other}"
        if other != self.namespace and not _matches(pair, self.settings.allow_write_to):
            yield Refusal(f"may not write to namespace {other}", "ALLOW_WRITE_TO", pair)

    def login(self, login: Login) -> Iterator[Refusal]:
        for other in login.namespaces:
            yield from self.reading(other)
        may_use_identity = self.ambient_credentials or _matches(self.namespace, self.settings.allow_cloud_identity)
        if login.method in CLOUD_METHODS and not may_use_identity:
            message = f"may not sign in with Stackwright's own cloud identity ({login.method})"
            yield Refusal(message, "ALLOW_CLOUD_IDENTITY", self.namespace)
        pair = f"{self.namespace}:{posixpath.normpath(login.key_file)}"
        if login.method is Method.GCP_IAM and not _matches(pair, self.settings.allow_key_files):
            yield Refusal(f"may not use the key file {login.key_file}", "ALLOW_KEY_FILES", pair)


def _matches(text: str, patterns: Sequence[str]) -> bool:
    # Brackets belong to IPv6 addresses here, not to character classes.
    return any(fnmatchcase(text, pattern.replace("[", "[[]")) for pattern in patterns)
