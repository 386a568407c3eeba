"""Accounts, their access keys and their limits."""

import hashlib
import re
import secrets
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

from sandbox.alicloud.errors import error
from sandbox.core.store import Record, Store

DEMO_KEY_ID = "LTAIsandboxDemoKey0001"
DEMO_KEY_SECRET = "sandboxDemoSecret00000000000001"

_KEY_ID = re.compile(r"[A-Za-z0-9._=]{16,128}")
_SHORTEST_SECRET = 30
_REFUSED_MARK = "refused"
_KEYS = "keys"


@dataclass(frozen=True, kw_only=True)
class Limits:
    """The quotas that are None by default are not documented firmly enough to enforce unasked."""

    settle_seconds: float = 0
    """How long a create or a delete takes to finish. Meanwhile its VPC takes no other change."""
    retry_seconds: float = 5
    """How long the provider retries passing errors. The real one takes 5 to 10 minutes."""
    image_copy_seconds: float = 0
    failing_image_copies: int = 0
    vpcs: int | None = None
    eips: int | None = None
    vswitches_per_vpc: int | None = None
    route_tables_per_vpc: int | None = None
    gateways_per_vpc: int = 5
    eips_per_gateway: int = 20
    by_traffic_eips_per_gateway: int = 10
    snat_entries_per_gateway: int = 40


def account_of(key_id: str) -> str:
    """The account of a key that no control gave to another."""
    return str(10**15 + int(hashlib.sha256(key_id.encode()).hexdigest(), 16) % 10**15)


class Accounts:
    """Any well-formed key is an account of its own, unless its ID contains `refused`.

    A signed request does not reveal its secret, so only the signatures of keys that were issued here are verified.
    """

    def __init__(self, store: Store) -> None:
        self._store = store

    def owner(self, key_id: str) -> str:
        key = self._store.get(_KEYS, key_id)
        return str(key.private["account"]) if key else account_of(key_id)

    def issue_demo_key(self) -> None:
        self._put_key(DEMO_KEY_ID, account_of(DEMO_KEY_ID), DEMO_KEY_SECRET)

    def authenticate(self, key_id: str, proves: Callable[[str], bool]) -> None:
        """`proves` says whether the caller holds the given secret."""
        key = self._store.get(_KEYS, key_id)
        if not _KEY_ID.fullmatch(key_id) or _REFUSED_MARK in key_id.lower() or (key and key.private["revoked"]):
            raise error("InvalidAccessKeyId.NotFound")
        if key and not proves(key.private["secret"]):
            raise error("SignatureDoesNotMatch")

    def authenticate_pair(self, key_id: str, secret: str) -> None:
        self.authenticate(key_id, lambda known: known == secret)
        if len(secret) < _SHORTEST_SECRET:
            raise error("SignatureDoesNotMatch")

    def new_key(self, account: str | None = None) -> dict[str, str]:
        """A key for the account, or for a new one."""
        key_id, secret = f"LTAI{secrets.token_hex(10)}", secrets.token_hex(15)
        self._put_key(key_id, account or account_of(key_id), secret)
        return {"account": self.owner(key_id), "accessKeyID": key_id, "accessKeySecret": secret}

    def revoke_key(self, key_id: str) -> None:
        self._put_key(key_id, self.owner(key_id), "", revoked=True)

    def limits(self, account: str) -> Limits:
        stored = self._store.get(account, "limits")
        return Limits(**stored.private) if stored else Limits()

    def set_limits(self, account: str, **changes: Any) -> None:
        limits = replace(self.limits(account), **changes)
        self._store.put(Record(account=account, id="limits", type="limits", private=asdict(limits), hidden=True))

    def _put_key(self, key_id: str, account: str, secret: str, *, revoked: bool = False) -> None:
        private = {"account": account, "secret": secret, "revoked": revoked}
        self._store.put(Record(account=_KEYS, id=key_id, type="key", private=private, hidden=True))
