"""What the simulated clouds were asked."""

from dataclasses import dataclass

from sandbox.core.database import Database


@dataclass(kw_only=True)
class Call:
    """One request. `write` says that it asked for a change; `error` is the code that it was refused with."""

    cloud: str
    account: str
    action: str
    id: str = ""
    write: bool = False
    error: str | None = None
    sequence: int = 0


class CallLog:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, call: Call) -> None:
        [(call.sequence,)] = self._database.execute(
            "INSERT INTO calls VALUES (NULL, ?, ?, ?, ?, ?, ?) RETURNING sequence",
            call.cloud,
            call.account,
            call.action,
            call.id,
            call.write,
            call.error,
        )

    def last_sequence(self) -> int:
        return int(self._database.execute("SELECT coalesce(max(sequence), 0) FROM calls")[0][0])

    def list(self, cloud: str | None = None, account: str | None = None, after: int = 0) -> list[Call]:
        conditions = {"cloud = ?": cloud, "account = ?": account, "sequence > ?": after}
        rows = self._database.select("sequence, cloud, account, action, id, write, error", "calls", conditions)
        return [
            Call(sequence=sequence, cloud=cloud, account=account, action=action, id=id_, write=bool(write), error=error)
            for sequence, cloud, account, action, id_, write, error in rows
        ]
