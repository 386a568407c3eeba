"""The kind table: which ARM type and which class of the provider each ASO kind stands for."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError, field_validator

from stacks.azure.ids import PathTemplate
from stacks.errors import InputError, Problem
from stacks.manifests.document import Kind
from stacks.manifests.models import Model

ANY_OWNER = "*"
ASO_VERSION = re.compile(r"v(1api|1beta)?\d{8}(preview)?(storage)?")

_BUILT_IN = Path(__file__).with_name("kinds")


class Row(Model):
    """One kind. docs/azure.md explains each field."""

    group: str
    kind: str
    versions: tuple[str, ...]
    path: str
    token: str | None = None
    variants: Mapping[str, str] = {}
    api_version: str | None = None
    owner: str | None = None
    plural: str | None = None
    read: Literal["GET", "HEAD"] = "GET"
    deletable: bool = True
    uuid_name: bool = False
    keeps_properties: bool = False
    renamed: Mapping[str, str] = {}
    retired: tuple[str, ...] = ()
    secret_maps: tuple[str, ...] = ()
    exports: Mapping[str, str] = {}

    @field_validator("path")
    @classmethod
    def _is_a_path(cls, path: str) -> str:
        if not re.fullmatch(r"/?[\w.{}=]+(/[\w.{}=-]+){2,}", path):
            raise ValueError("must be an ARM path, such as Microsoft.Network/virtualNetworks/{virtualNetworkName}")
        return path

    @cached_property
    def template(self) -> PathTemplate:
        return PathTemplate(self.path)

    @property
    def owner_kind(self) -> tuple[str, str] | None:
        """The group and kind that `owner.name` implies. An owner of another group is written `Kind.group`."""
        if self.owner is None or self.owner == ANY_OWNER:
            return None
        kind, _, group = self.owner.partition(".")
        return ("resources.azure.com", kind) if self.owner == "ResourceGroup" else (group or self.group, kind)


class KindTable:
    """The built-in rows, and over them those of the user's file. A row is validated when it is first used."""

    def __init__(self, user_file: Path | None = None) -> None:
        self._entries = dict(_built_in_entries())
        self._rows: dict[tuple[str, str], Row] = {}
        if user_file is not None:
            for key, entry in _read(user_file):
                self._entries[key] = entry = {**self._entries.get(key, {}), **entry}
                self._rows[key] = _validated(key, entry, user_file)

    def get(self, group: str, kind: str) -> Row | None:
        key = (group, kind)
        if key not in self._rows and key in self._entries:
            self._rows[key] = _validated(key, self._entries[key], _BUILT_IN)
        return self._rows.get(key)

    def rows(self) -> list[Row]:
        return [row for key in self._entries if (row := self.get(*key))]

    def kinds(self) -> list[Kind]:
        return [
            Kind(group=group, kind=kind, versions=tuple(entry["versions"]), any_version=True)
            for (group, kind), entry in self._entries.items()
        ]

    def kind_names(self, group: str) -> list[str]:
        return [kind for row_group, kind in self._entries if row_group == group]

    def __contains__(self, group_and_kind: tuple[str, str]) -> bool:
        return group_and_kind in self._entries


@cache
def _built_in_entries() -> tuple[tuple[tuple[str, str], dict[str, Any]], ...]:
    return tuple(entry for file in sorted(_BUILT_IN.glob("*.toml")) for entry in _read(file))


def _read(file: Path) -> Iterator[tuple[tuple[str, str], dict[str, Any]]]:
    try:
        groups = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(Problem(file=str(file), message=f"cannot read the kind table: {error}")) from None
    for group, kinds in groups.items():
        if "." not in group or not isinstance(kinds, dict) or not all(isinstance(e, dict) for e in kinds.values()):
            fix = 'Head each row with its group in quotes and its kind, as in ["network.azure.com".VirtualNetwork].'
            raise InputError(Problem(file=str(file), field=group, message="is not an API group", fix=fix))
        yield from (((group, kind), entry) for kind, entry in kinds.items())


def _validated(key: tuple[str, str], entry: Mapping[str, Any], file: Path) -> Row:
    group, kind = key
    try:
        row = Row.model_validate({**entry, "group": group, "kind": kind})
    except ValidationError as error:
        faults = [(".".join(map(str, fault["loc"])), fault["msg"]) for fault in error.errors()]
    else:
        faults = [] if row.versions else [("versions", "must not be empty")]
        if not (row.token or row.variants or row.api_version):
            faults.append(("token", "is required, unless apiVersion is given for the generic resource"))
    if faults:
        raise InputError(
            Problem(file=str(file), subject=f"{kind}.{group}", field=field, message=text) for field, text in faults
        )
    return row
