"""How an action is declared, and how it reads its parameters and pages its answer."""

import base64
import itertools
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from sandbox.alicloud.errors import missing
from sandbox.alicloud.region import Region
from sandbox.core.errors import CloudError
from sandbox.core.store import Record

T = TypeVar("T")
Answer = dict[str, Any]

_DEFAULT_PAGE_SIZE = 10


class Parameters:
    """Remembers what was read, so that a filter which the sandbox lacks is refused rather than ignored."""

    def __init__(self, given: Mapping[str, str]) -> None:
        self._given = given
        self._read = {"ClientToken"}

    def get(self, name: str) -> str | None:
        self._read.add(name)
        return self._given.get(name) or None

    def required(self, name: str) -> str:
        if value := self.get(name):
            return value
        raise missing(name)

    def unread(self) -> list[str]:
        return sorted(self._given.keys() - self._read)

    def repeated(self, pattern: str) -> list[str]:
        """The values of a pattern such as `ResourceId.{}`, counting from 1."""
        values = (self.get(pattern.format(number)) for number in itertools.count(1))
        return [value for value in itertools.takewhile(bool, values) if value]

    def json_list(self, name: str) -> list[str] | None:
        text = self.get(name)
        try:
            values = None if text is None else json.loads(text)
        except ValueError:
            values = text
        if values is not None and not isinstance(values, list):
            raise CloudError(f"Invalid{name}.Malformed", f"The specified parameter {name} is not a JSON array.")
        return values

    def tags(self, prefix: str = "Tag") -> dict[str, str | None]:
        keys = self.repeated(f"{prefix}.{{}}.Key")
        return {key: self.get(f"{prefix}.{number}.Value") for number, key in enumerate(keys, start=1)}

    def choose(self, records: Iterable[Record], id_parameter: str) -> list[Record]:
        """Those with one of the comma-joined IDs, if any are given, and with every given tag."""
        ids, wanted = self.get(id_parameter), self.tags()
        return [
            record for record in records if (ids is None or record.id in ids.split(",")) and has_tags(record, wanted)
        ]

    def page(self, items: Sequence[T], largest: int = 50) -> tuple[Sequence[T], Answer]:
        number, size = self._number("PageNumber", 1, 10**6), self._number("PageSize", _DEFAULT_PAGE_SIZE, largest)
        return items[(number - 1) * size :][:size], {"PageNumber": number, "PageSize": size, "TotalCount": len(items)}

    def page_by_token(
        self,
        items: Sequence[T],
        size_parameter: str = "MaxResults",
        largest: int = 100,
        usual: int = _DEFAULT_PAGE_SIZE,
    ) -> tuple[Sequence[T], Answer]:
        size, token = self._number(size_parameter, usual, largest), self.get("NextToken")
        try:
            start = int(base64.b64decode(token).removeprefix(b"from ")) if token else 0
        except ValueError:
            raise CloudError("InvalidParameter.NextToken", "The specified NextToken is not valid.") from None
        following = base64.b64encode(f"from {start + size}".encode()).decode() if start + size < len(items) else ""
        return items[start:][:size], {"NextToken": following}

    def _number(self, name: str, usual: int, largest: int) -> int:
        text = self.get(name) or str(usual)
        if not text.isdigit() or not 1 <= int(text) <= largest:
            raise CloudError("InvalidParameter", f'The specified parameter "{name}" is not valid.')
        return int(text)


def has_tags(record: Record, wanted: Mapping[str, str | None]) -> bool:
    tags = record.properties.get("tags", {})
    return all(key in tags and value in (None, tags[key]) for key, value in wanted.items())


Handler = Callable[[Region, Parameters], Answer]


@dataclass(frozen=True, kw_only=True)
class Action:
    handler: Handler
    write: bool
    subject: str
    """The parameter, or else the field of the answer, that the call log shows as the id."""
    regional: bool


@dataclass
class Product:
    version: str
    regional: bool = True
    actions: dict[str, Action] = field(default_factory=dict)

    def action(self, name: str, subject: str = "", *, write: bool = False) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            self.actions[name] = Action(handler=handler, write=write, subject=subject, regional=self.regional)
            return handler

        return register
