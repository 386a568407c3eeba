"""Dynamic secrets and their leases, within one organization."""

import secrets
import uuid
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from sandbox.core.clock import Clock
from sandbox.core.database import Database
from sandbox.core.store import Record, Store
from sandbox.infisical.basics import DYNAMIC_SECRET, LEASE, ValidationError, bad_request, iso, not_found, required, span
from sandbox.infisical.projects import Json, Projects, stable_id

MOST_LEASES = 10_000


class ExpiringStore(Store):
    """The server deletes a lease at its expiry, whether or not anyone calls."""

    def __init__(self, database: Database, cloud: str, clock: Clock) -> None:
        super().__init__(database, cloud)
        self._clock = clock

    def _select(self, conditions: dict[str, Any]) -> Sequence[Record]:
        now = self._clock.now()
        alive = []
        for record in super()._select(conditions):
            if record.type == LEASE and _time(record, "expireAt") <= now:
                self.delete(record)
            else:
                alive.append(record)
        return alive


class Leases:
    def __init__(self, store: Store, account: str, now: datetime) -> None:
        self._store = store
        self._account = account
        self._now = now

    def add_dynamic_secret(
        self, folder: Record, name: str, default_ttl: str, max_ttl: str | None, data: Mapping[str, Any], stuck: bool
    ) -> None:
        """`{random}` in a value of `data` differs in each lease. A stuck provider refuses to revoke."""
        secret_id = stable_id(folder.id, "dynamic", name.lower())
        properties = {
            "id": secret_id,
            "name": name.lower(),
            "version": 1,
            "type": "sql-database",
            "defaultTTL": default_ttl,
            "maxTTL": max_ttl,
            "folderId": folder.id,
            **dict.fromkeys(("createdAt", "updatedAt"), iso(self._now)),
        }
        record = Record(account=self._account, id=secret_id, type=DYNAMIC_SECRET, properties=properties, hidden=True)
        record.private = {"data": data, "stuck": stuck}
        self._store.put(record)

    def create(self, body: Mapping[str, Any]) -> Json:
        asked = _asked_ttl(body)
        secret = self._dynamic_secret(body, required(body, "dynamicSecretName"))
        ttl, cap = asked or _span_of(secret, "defaultTTL"), _span_of(secret, "maxTTL")
        if cap and ttl > cap:
            raise bad_request("TTL cannot be larger than max TTL")
        if len(self._of(secret)) >= MOST_LEASES:
            raise bad_request(f"Max lease limit reached. Limit: {MOST_LEASES}")
        lease_id = str(uuid.uuid4())
        data = {key: _filled(value) for key, value in secret.private["data"].items()}
        properties = {
            "id": lease_id,
            "version": 1,
            "externalEntityId": f"user-{lease_id[:8]}",
            "expireAt": iso(self._now + ttl),
            "status": None,
            "statusDetails": None,
            "dynamicSecretId": secret.id,
            **dict.fromkeys(("createdAt", "updatedAt"), iso(self._now)),
        }
        self._store.put(Record(account=self._account, id=lease_id, type=LEASE, properties=properties, private=data))
        return {"lease": properties, "dynamicSecret": secret.properties, "data": data}

    def get(self, location: Mapping[str, Any], lease_id: str) -> Json:
        lease, secret = self._lease(location, lease_id)
        return {"lease": {**lease.properties, "dynamicSecret": secret.properties}}

    def list_of(self, location: Mapping[str, Any], name: str) -> Json:
        return {"leases": [lease.properties for lease in self._of(self._dynamic_secret(location, name))]}

    def renew(self, body: Mapping[str, Any], lease_id: str) -> Json:
        asked = _asked_ttl(body)
        lease, secret = self._lease(body, lease_id)
        expiry = _time(lease, "expireAt") + (asked or _span_of(secret, "defaultTTL"))
        cap = _span_of(secret, "maxTTL")
        if cap and expiry > _time(lease, "createdAt") + cap:
            raise bad_request("The requested renewal would exceed the maximum allowed lease duration.")
        lease.properties |= {"expireAt": iso(expiry), "updatedAt": iso(self._now)}
        return {"lease": self._store.put(lease).properties}

    def revoke(self, body: Mapping[str, Any], lease_id: str) -> Json:
        lease, secret = self._lease(body, lease_id)
        if secret.private["stuck"] and not body.get("isForced"):
            lease.properties |= {"status": "Failed to delete", "statusDetails": "The database refused to drop the user"}
            self._store.put(lease)
        else:
            self._store.delete(lease)
        return {"lease": lease.properties}

    def _folder(self, location: Mapping[str, Any]) -> Record:
        projects = Projects(self._store, self._account)
        project = projects.find("slug", required(location, "projectSlug"))
        return projects.folder(project, required(location, "environmentSlug"), location.get("path") or "/")

    def _dynamic_secret(self, location: Mapping[str, Any], name: str) -> Record:
        secret = self._store.get(self._account, stable_id(self._folder(location).id, "dynamic", name.lower()))
        if secret is None:
            raise not_found(f"Dynamic secret with name '{name.lower()}' in folder not found")
        return secret

    def _lease(self, location: Mapping[str, Any], lease_id: str) -> tuple[Record, Record]:
        folder = self._folder(location)
        lease = self._store.get(self._account, lease_id)
        secret = lease and self._store.get(self._account, lease.properties.get("dynamicSecretId", ""))
        if lease is None or secret is None or secret.properties["folderId"] != folder.id:
            raise not_found(f"Dynamic secret lease with ID '{lease_id}' not found")
        return lease, secret

    def _of(self, secret: Record) -> list[Record]:
        leases = self._store.list(self._account, LEASE)
        return [lease for lease in leases if lease.properties["dynamicSecretId"] == secret.id]


def _asked_ttl(body: Mapping[str, Any]) -> timedelta | None:
    if not body.get("ttl"):
        return None
    ttl = span(required(body, "ttl"))
    if ttl is None or ttl < timedelta(minutes=1):
        raise ValidationError("ttl", "TTL must be greater than 1min")
    if ttl > timedelta(days=3652.5):
        raise ValidationError("ttl", "TTL must be less than 10 years")
    return ttl


def _span_of(secret: Record, field: str) -> timedelta:
    return span(secret.properties[field] or "") or timedelta()


def _time(lease: Record, field: str) -> datetime:
    return datetime.fromisoformat(lease.properties[field])


def _filled(value: Any) -> Any:
    return value.replace("{random}", secrets.token_hex(8)) if isinstance(value, str) else value
