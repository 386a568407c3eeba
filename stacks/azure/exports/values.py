"""Computes the content of each exported object. Only the values that are used are fetched."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from stacks.azure import ids
from stacks.azure.exports import expressions
from stacks.azure.exports.declaring import WRITE_FAILURE, value_names
from stacks.azure.exports.recipes import Recipe
from stacks.azure.extensions.registry import extension_for
from stacks.azure.spec import Export, Spec
from stacks.errors import InputError
from stacks.expressions.cel import CelError

if TYPE_CHECKING:
    from stacks.azure.arm import Arm


@dataclass(kw_only=True)
class Content:
    kind: str
    name: str
    data: dict[str, str] = field(default_factory=dict, repr=False)
    labels: dict[str, str] = field(default_factory=dict)
    annotations: dict[str, str] = field(default_factory=dict)


class Exporter:
    def __init__(self, spec: Spec, arm: "Arm", status: Mapping[str, Any]) -> None:
        self._spec = spec
        self._arm = arm
        self._status = status
        self._replies: dict[str, Mapping[str, Any]] = {}

    def contents(self) -> list[Content]:
        merged: dict[str, Content] = {}
        for export in self._spec.exports:
            content = merged.setdefault(export.target, Content(kind=export.kind, name=export.name))
            content.labels.update(export.labels)
            content.annotations.update(export.annotations)
            for key, value in self._entries(export):
                if key in content.data:
                    raise self._failure(export, f"the key {key} of {export.target} is written twice")
                content.data[key] = value
        return list(merged.values())

    def _entries(self, export: Export) -> Iterator[tuple[str, str]]:
        result = self._value(export.value_name) if export.value_name else self._evaluated(export)
        if export.value_name and result is None:
            return  # not every resource of a kind has every value, such as a file endpoint
        if export.key is not None and isinstance(result, str):
            yield export.key, result
        elif export.key is None and isinstance(result, Mapping) and all(isinstance(v, str) for v in result.values()):
            yield from result.items()
        else:
            raise self._failure(export, "must give a string if it has a key, and a map of strings if it has none")

    def _evaluated(self, export: Export) -> Any:
        spec, expression, secrets = self._spec, str(export.expression), None
        if export.kind == "Secret":
            used = expressions.secrets_used(expression, value_names(spec.row))
            secrets = {name: value for name in used if (value := self._value(name)) is not None}
        self_ = {
            **spec.root.body,
            "spec": {"azureName": ids.name_of(spec.id), **spec.root.get("spec", default={})},
            "status": self._status,
        }
        try:
            return expressions.evaluate(expression, self_, secrets)
        except CelError as error:
            raise self._failure(export, error.message) from None

    def _value(self, name: str) -> str | None:
        spec = self._spec
        recipe = Recipe.parse(spec.row.exports.get(name, ""))
        if recipe is None:
            return extension_for(spec.row).export(name, spec, self._arm, self._status)
        if recipe.action is None:
            return recipe.pick(self._status)
        if recipe.action not in self._replies:
            path = f"{spec.id}/{recipe.action}"
            self._replies[recipe.action] = self._arm.call("POST", path, spec.payload.api_version)
        return recipe.pick(self._replies[recipe.action])

    def _failure(self, export: Export, message: str) -> InputError:
        return InputError(self._spec.root.problem(export.path, message), code=WRITE_FAILURE)
