"""Where an exportable value comes from: `path.in.status`, or `listAction: path.in.reply`."""

import base64
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from stacks.azure.matching import spelt_as

_STEP = r"(\w+)(?:\[(\d+|\w+=[^\]]+)\])?"
# Only actions that read are allowed, since a preview calls them too.
_RECIPE = re.compile(
    rf"(?:(?P<action>(?:[\w-]+/)*(?:list\w*|sharedKeys)): *)?(?P<path>{_STEP}(?:\.{_STEP})*)(?P<encoded> *\| *base64)?"
)


@dataclass(frozen=True)
class Recipe:
    action: str | None
    """The POST that fetches the value. Whatever needs one is secret."""
    path: str
    encoded: bool

    @classmethod
    def parse(cls, text: str) -> "Recipe | None":
        match = _RECIPE.fullmatch(text)
        return cls(match["action"], match["path"], bool(match["encoded"])) if match else None

    def pick(self, source: Mapping[str, Any]) -> str | None:
        value: Any = source
        for name, choice in re.findall(_STEP, self.path):
            value = value.get(spelt_as(name, value)) if isinstance(value, Mapping) else None
            if choice:
                value = _chosen(value if isinstance(value, list) else [], choice)
        if not isinstance(value, str | int) or value == "":
            return None
        text = str(value).lower() if isinstance(value, bool) else str(value)
        return base64.b64decode(text).decode() if self.encoded else text


def _chosen(items: list[Any], choice: str) -> Any:
    if choice.isdecimal():
        return items[int(choice)] if int(choice) < len(items) else None
    key, _, wanted = choice.partition("=")
    return next((item for item in items if isinstance(item, Mapping) and item.get(key) == wanted), None)
