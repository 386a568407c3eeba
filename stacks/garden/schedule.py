"""When etcd is backed up and defragmented, and where its backups go."""

import zlib
from dataclasses import dataclass
from datetime import datetime

_DAY = 24 * 3600
_SNAPSHOT_LEAD_MINUTES = 75
_PREFIX = "virtual-garden-etcd-main"


@dataclass(frozen=True, kw_only=True)
class Schedules:
    full_snapshot: str
    main_defragmentation: str
    events_defragmentation: str


def schedules(begin: str, end: str, seed: str, created: datetime | None = None) -> Schedules:
    """Spreads Gardens over their maintenance window by `seed`, with gardener-operator's arithmetic."""
    start, stop = _utc_seconds(begin), _utc_seconds(end)
    offset = zlib.crc32(seed.encode())
    if (start, stop) == (0, _DAY - 1) and created is not None:
        snapshot = defragmentation = created.hour * 60 + created.minute
    else:
        window_minutes = ((stop - start) % _DAY or _DAY) // 60
        snapshot = start // 60 - _SNAPSHOT_LEAD_MINUTES + offset % 60
        defragmentation = start // 60 + offset % max(window_minutes, 1)
    return Schedules(
        full_snapshot=_cron(snapshot, "*"),
        main_defragmentation=_cron(defragmentation, "*"),
        events_defragmentation=_cron(defragmentation, "*/3"),
    )


def backup_location(bucket_name: str) -> tuple[str, str]:
    """The container and the prefix within it."""
    container, slash, folder = bucket_name.partition("/")
    return container, f"{folder.removesuffix('/')}/{_PREFIX}" if slash else _PREFIX


def _utc_seconds(time_of_day: str) -> int:
    return int(datetime.strptime(f"20000101{time_of_day}", "%Y%m%d%H%M%S%z").timestamp()) % _DAY


def _cron(minutes: int, days: str) -> str:
    hour, minute = divmod(minutes % (_DAY // 60), 60)
    return f"{minute} {hour} {days} * *"
