"""The one SQLite database that all simulated clouds share."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

_SCHEMA = """
PRAGMA user_version = 1;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS records (
    cloud TEXT, account TEXT, id TEXT, type TEXT, properties TEXT, private TEXT, hidden INTEGER,
    UNIQUE (cloud, account, id)
);
CREATE INDEX IF NOT EXISTS records_by_type ON records (cloud, account, type);
CREATE INDEX IF NOT EXISTS records_by_folded_id ON records (cloud, account, id COLLATE NOCASE);
CREATE TABLE IF NOT EXISTS calls (
    sequence INTEGER PRIMARY KEY, cloud TEXT, account TEXT, action TEXT, id TEXT, write INTEGER, error TEXT
);
CREATE INDEX IF NOT EXISTS calls_by_account ON calls (account);
"""


class Database:
    """Serves one thread at a time, so a simulated call never sees half of another."""

    def __init__(self, path: Path | str) -> None:
        self._lock = threading.RLock()
        self._connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        self._connection.executescript(_SCHEMA)

    def execute(self, statement: str, *parameters: Any) -> list[Any]:
        with self._lock:
            return self._connection.execute(statement, parameters).fetchall()

    def select(self, columns: str, table: str, conditions: dict[str, Any]) -> list[Any]:
        """The rows, oldest first, that meet each condition whose value is not None."""
        given = {condition: value for condition, value in conditions.items() if value is not None}
        where = " AND ".join(given) or "1"
        return self.execute(f"SELECT {columns} FROM {table} WHERE {where} ORDER BY rowid", *given.values())

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """An exception undoes everything that was written inside."""
        with self._lock:
            self._connection.execute("SAVEPOINT call")
            try:
                yield
            except BaseException:
                self._connection.execute("ROLLBACK TO call")
                raise
            finally:
                self._connection.execute("RELEASE call")
