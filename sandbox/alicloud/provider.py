"""The simulated pulumi-alicloud provider."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from sandbox.alicloud import errors, planning
from sandbox.alicloud.accounts import DEMO_KEY_ID, DEMO_KEY_SECRET, Accounts
from sandbox.alicloud.region import REGION_NAME, Region
from sandbox.alicloud.resources.base import ResourceType
from sandbox.alicloud.resources.catalogue import RESOURCE_TYPES
from sandbox.core import caller
from sandbox.core.cloud import Cloud
from sandbox.core.errors import CloudError
from sandbox.core.properties import Properties
from sandbox.core.provider import Diff, Provider, ProviderError, Resource
from sandbox.core.store import Record

_RETRY_PAUSE_SECONDS = 0.1


class AlicloudProvider(Provider):
    def __init__(self, cloud: Cloud, config: Properties) -> None:
        self._cloud = cloud
        self._accounts = Accounts(cloud.store)
        self._region = config.get("region") or "cn-beijing"
        if not REGION_NAME.fullmatch(self._region):
            raise ProviderError(f"Invalid Alibaba Cloud region: {self._region}.")
        # Without a key the real provider uses the person's own login, which here is the demo account's.
        self._key_id = config.get("accessKey") or DEMO_KEY_ID
        self._secret = config.get("secretKey", "") if config.get("accessKey") else DEMO_KEY_SECRET
        self._account = self._accounts.owner(self._key_id)

    def check(self, new: Resource, old_inputs: Properties) -> Properties:
        return planning.checked_inputs(_kind(new), new, old_inputs)

    def diff(self, old: Resource, inputs: Properties, ignored: Sequence[str]) -> Diff:
        kind = _kind(old)
        changed = planning.changed_values(kind, old.outputs, inputs, ignored)
        return Diff(list(planning.describe_changes(kind, old.outputs, changed)))

    def create(self, new: Resource, *, preview: bool) -> Resource:
        kind = _kind(new)
        if preview:
            return replace(new, outputs={name: new.inputs[name] for name in new.inputs.keys() & kind.arguments.keys()})
        made = self._call(kind, kind.actions.create, "", lambda region: kind.create(region, new.inputs))
        assert made
        return replace(new, id=made.id, outputs=_outputs(self._wait_for(kind, made) or made))

    def read(self, old: Resource) -> Resource | None:
        kind = _kind(old)
        record = self._look_up(kind, old.id)
        if record is None:
            return None
        outputs = _outputs(record)
        # An import has no inputs yet. A refresh brings the ones that it has up to date.
        names = old.inputs or [name for name in kind.arguments if outputs.get(name)]
        return replace(old, outputs=outputs, inputs={name: outputs.get(name, old.inputs.get(name)) for name in names})

    def update(self, old: Resource, inputs: Properties, ignored: Sequence[str], *, preview: bool) -> Properties:
        kind = _kind(old)
        changed = planning.changed_values(kind, old.outputs, inputs, ignored)
        if preview:
            return old.outputs | changed

        def modify(region: Region) -> Record:
            record = region.require(kind.token, old.id, "InstanceId")
            if "tags" not in changed:
                return kind.update(region, record, changed)
            # Only the tags that state knows of are removed.
            known = old.outputs.get("tags") or {}
            others = {key: value for key, value in record.properties["tags"].items() if key not in known}
            return kind.update(region, record, changed | {"tags": others | changed["tags"]})

        record = self._call(kind, "TagResources" if changed.keys() == {"tags"} else kind.actions.update, old.id, modify)
        assert record
        return _outputs(record)

    def delete(self, old: Resource) -> None:
        kind = _kind(old)

        def remove(region: Region) -> Record | None:
            if record := region.find(kind.token, old.id):
                kind.delete(region, record)
            return record

        if record := self._call(kind, kind.actions.delete, old.id, remove):
            self._wait_for(kind, record)

    def _look_up(self, kind: ResourceType, id_: str) -> Record | None:
        return self._call(kind, kind.actions.read, id_, lambda region: region.find(kind.token, id_), write=False)

    def _wait_for(self, kind: ResourceType, record: Record) -> Record | None:
        latest: Record | None = record
        while latest and latest.properties.get("status") in ("Pending", "Deleting"):
            caller.pause(_RETRY_PAUSE_SECONDS)
            latest = self._look_up(kind, record.id)
        return latest

    def _call(
        self, kind: ResourceType, action: str, id_: str, act: Callable[[Region], Record | None], *, write: bool = True
    ) -> Record | None:
        if id_ and (parts := len(id_.split(":"))) != kind.id_parts:
            raise ProviderError(f"Invalid Resource Id {id_}. Expected parts' length {kind.id_parts}, got {parts}")
        deadline = time.monotonic() + self._accounts.limits(self._account).retry_seconds
        while True:
            try:
                with self._cloud.call(self._account, action, id_, write=write) as call:
                    self._accounts.authenticate_pair(self._key_id, self._secret)
                    record = act(Region(self._cloud.store, self._cloud.clock, self._account, self._region))
                    call.id = record.id if record else id_
            except CloudError as refusal:
                if not errors.provider_retries(refusal) or time.monotonic() > deadline:
                    text = errors.provider_text(refusal, kind.terraform_type, id_ or kind.terraform_type, action)
                    raise ProviderError(text) from refusal
                caller.pause(_RETRY_PAUSE_SECONDS)
            else:
                return record


def _kind(resource: Resource) -> ResourceType:
    if resource.type not in RESOURCE_TYPES:
        raise ProviderError(f"The sandbox does not simulate the resource type {resource.type}.")
    return RESOURCE_TYPES[resource.type]


def _outputs(record: Record) -> Properties:
    return {"id": record.id, **{name: value for name, value in record.properties.items() if value is not None}}
