"""What exists in one simulated cloud."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from sandbox.core.database import Database


@dataclass(kw_only=True)
class Record:
    """One thing in an account. A change to it lasts only once it is `put`."""

    account: str
    id: str
    type: str
    """The Pulumi token, where the thing has one."""
    properties: dict[str, Any] = field(default_factory=dict)
    private: dict[str, Any] = field(default_factory=dict, repr=False)
    """Never shown in the inventory: the place for secret values and bookkeeping."""
    hidden: bool = False
    """Left out of the inventory, as credentials and whatever comes with an empty account should be."""


class Store:
    """Ids are unique within an account."""

    def __init__(self, database: Database, cloud: str) -> None:
        self._database = database
        self._cloud = cloud

    def get(self, account: str, id_: str, *, ignore_case: bool = False) -> Record | None:
        same_id = "id = ? COLLATE NOCASE" if ignore_case else "id = ?"
        return next(iter(self._select({"account = ?": account, same_id: id_})), None)

    def list(self, account: str | None = None, type_: str | None = None) -> Sequence[Record]:
        """Oldest first. None matches everything."""
        return self._select({"account = ?": account, "type = ?": type_})

    def put(self, record: Record) -> Record:
        self._database.execute(
            "INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (cloud, account, id) DO UPDATE SET "
            "type = excluded.type, properties = excluded.properties, private = excluded.private, "
            "hidden = excluded.hidden",
            self._cloud,
            record.account,
            record.id,
            record.type,
            json.dumps(record.properties),
            json.dumps(record.private),
            record.hidden,
        )
        return record

    def delete(self, record: Record) -> None:
        self._database.execute(
            "DELETE FROM records WHERE cloud = ? AND account = ? AND id = ?", self._cloud, record.account, record.id
        )

    def _select(self, conditions: dict[str, Any]) -> Sequence[Record]:
        columns = "account, id, type, properties, private, hidden"
        rows = self._database.select(columns, "records", {"cloud = ?": self._cloud, **conditions})
        return [
            Record(
                account=account,
                id=id_,
                type=type_,
                properties=json.loads(properties),
                private=json.loads(private),
                hidden=bool(hidden),
            )
            for account, id_, type_, properties, private, hidden in rows
        ]
