"""One account's resources in one region."""

import re
import secrets
import string
from collections.abc import Mapping
from typing import Any

from sandbox.alicloud.accounts import Accounts
from sandbox.alicloud.errors import error, not_found
from sandbox.core.clock import Clock
from sandbox.core.errors import CloudError
from sandbox.core.store import Record, Store

REGION_NAME = re.compile(r"(af|ap|cn|eu|me|na|rus|sa|us)-[a-z]+(-[a-z]+)?(-\d)?")

_ZONE_LETTERS = "abcdefghijklmn"
_ID_LENGTH = 21
_CHANGING = "changing"


def new_id(prefix: str) -> str:
    return f"{prefix}-{''.join(secrets.choice(string.ascii_lowercase + string.digits) for _ in range(_ID_LENGTH))}"


class Region:
    """Made for one call. A record's properties are the outputs that the provider would read."""

    def __init__(self, store: Store, clock: Clock, account: str, name: str) -> None:
        self.store = store
        self.account = account
        self.name = name
        self.now = clock.now()
        self.limits = Accounts(store).limits(account)
        self._finish_changes()

    @property
    def zones(self) -> list[str]:
        return [f"{self.name}{'' if self.name[-1:].isdigit() else '-'}{letter}" for letter in _ZONE_LETTERS]

    @property
    def timestamp(self) -> str:
        return f"{self.now:%Y-%m-%dT%H:%M:%SZ}"

    def all(self, type_: str, **wanted: Any) -> list[Record]:
        """Those whose properties have the wanted values. None matches any value."""
        given = {name: value for name, value in wanted.items() if value is not None}
        return [
            record
            for record in self.store.list(self.account, type_)
            if record.private["region"] == self.name and given.items() <= record.properties.items()
        ]

    def find(self, type_: str, id_: str) -> Record | None:
        record = self.store.get(self.account, id_)
        return record if record and record.type == type_ and record.private["region"] == self.name else None

    def require(self, type_: str, id_: str | None, parameter: str, *, too_early: str | None = None) -> Record:
        """`too_early` is the error code for a resource that is still being made, or is being deleted."""
        record = self.find(type_, id_ or "")
        if record is None:
            raise not_found(parameter)
        if too_early and self.is_changing(record):
            raise CloudError(too_early, "The current status of the resource does not support this operation.")
        return record

    def add(self, type_: str, id_: str, properties: Mapping[str, Any], *, hidden: bool = False) -> Record:
        private = {"region": self.name}
        return self.store.put(
            Record(
                account=self.account, id=id_, type=type_, properties=dict(properties), private=private, hidden=hidden
            )
        )

    def change(self, record: Record, **properties: Any) -> Record:
        record.properties.update(properties)
        return self.store.put(record)

    def remove(self, *records: Record) -> None:
        for record in records:
            self.store.delete(record)

    def finish_later(self, record: Record, vpc_id: str | None, *, deleting: bool = False) -> None:
        """Leaves a resource `Pending` or `Deleting` for as long as the account's changes take."""
        change = {
            "region": self.name,
            "id": record.id,
            "vpc": vpc_id,
            "until": self.now.timestamp() + self.limits.settle_seconds,
            "status": None if deleting else record.properties["status"],
        }
        self.store.put(
            Record(account=self.account, id=f"{_CHANGING}/{record.id}", type=_CHANGING, private=change, hidden=True)
        )
        self.change(record, status="Deleting" if deleting else "Pending")

    def is_changing(self, record: Record) -> bool:
        return self.store.get(self.account, f"{_CHANGING}/{record.id}") is not None

    def require_idle(self, vpc_id: str | None) -> None:
        """A VPC takes one change at a time."""
        if vpc_id and any(change.private["vpc"] == vpc_id for change in self.all(_CHANGING)):
            raise error("TaskConflict")

    def _finish_changes(self) -> None:
        for change in self.all(_CHANGING):
            if change.private["until"] > self.now.timestamp():
                continue
            self.remove(change)
            record = self.store.get(self.account, change.private["id"])
            if record and change.private["status"]:
                self.change(record, status=change.private["status"])
            elif record:
                self.remove(record)


def check_quota(used: int, limit: int | None, code: str) -> None:
    if limit is not None and used >= limit:
        raise error(code)
