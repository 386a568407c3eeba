"""The time as the simulated clouds see it."""

from datetime import UTC, datetime, timedelta


class Clock:
    """Follows real time until a test moves or stops it."""

    def __init__(self) -> None:
        self._offset = timedelta()
        self._frozen_at: datetime | None = None

    def now(self) -> datetime:
        return (self._frozen_at or datetime.now(UTC)) + self._offset

    def advance(self, by: timedelta) -> None:
        self._offset += by

    def freeze(self, at: datetime) -> None:
        self._frozen_at, self._offset = at, timedelta()

    def reset(self) -> None:
        self._frozen_at, self._offset = None, timedelta()
