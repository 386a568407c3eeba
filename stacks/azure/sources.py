"""Resolves what a spec takes from other objects in its namespace, and gathers the problems of one load."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from components.values import UNKNOWN, Unknown
from stacks.azure import ids
from stacks.azure.locator import Locator
from stacks.azure.models import KeySelector, Reference, WholeObject
from stacks.errors import InputError, MissingInputError, Remedy
from stacks.manifests.document import Document, FieldPath, ObjectRef
from stacks.manifests.models import parse
from stacks.manifests.secrets import secret_value, secret_values
from stacks.system import Context, Mode

_EXPORT_SECTIONS = {"Secret": ("secrets", "secretExpressions"), "ConfigMap": ("configMaps", "configMapExpressions")}


def is_key_selector(value: Mapping[str, Any]) -> bool:
    return "key" in value and "group" not in value


def is_reference(value: Mapping[str, Any]) -> bool:
    keys = set(value)
    return keys in ({"armId"}, {"ARMID"}, {"wellKnownName"}) or ("name" in keys and bool(keys & {"group", "kind"}))


def is_placeholder(value: Any) -> bool:
    """The forms that stand for a string anywhere, even in free-form JSON."""
    if not isinstance(value, Mapping) or len(value) != 1:
        return False
    ((key, inner),) = value.items()
    return isinstance(inner, Mapping) and (
        key in ("secretKeyRef", "configMapKeyRef") or (key == "reference" and is_reference(inner))
    )


class Sources:
    """A value that cannot be had is `UNKNOWN`. `check` then raises all that went wrong."""

    def __init__(self, context: Context, locator: Locator, own_id: str) -> None:
        self._context = context
        self._root = context.root
        self._locator = locator
        self._own_id = own_id
        self._errors: list[InputError] = []
        self.dependencies: list[ObjectRef] = []
        self.awaited: list[MissingInputError] = []
        """What is missing, but will be exported by another object in the files."""

    def refuse(self, path: FieldPath, message: str, fix: str | None = None) -> Unknown:
        self._errors.append(InputError(self._root.problem(path, message, fix)))
        return UNKNOWN

    def warn(self, path: FieldPath, message: str) -> None:
        self._context.warn(self._root.problem(path, message))

    @contextmanager
    def gathering(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self._errors.append(error)

    def check(self) -> None:
        """What is wrong comes before what is merely missing."""
        errors = [error for error in self._errors if error.remedy is not Remedy.WAIT] or self._errors
        problems = dict.fromkeys(problem for error in errors for problem in error.problems)
        if errors:
            raise InputError(problems, code=errors[0].code, remedy=errors[0].remedy)

    def fill(self, value: Any, path: FieldPath) -> Any:
        """Free-form JSON with its placeholders resolved."""
        if is_placeholder(value):
            resolvers = {"reference": self.reference, "secretKeyRef": self.secret, "configMapKeyRef": self.config}
            (key,) = value
            return resolvers[key]((*path, key))
        if isinstance(value, Mapping):
            return {key: self.fill(item, (*path, key)) for key, item in value.items()}
        if isinstance(value, list):
            return [self.fill(item, (*path, index)) for index, item in enumerate(value)]
        return value

    def reference(self, path: FieldPath) -> Any:
        return self._resolved(self._reference, path)

    def secret(self, path: FieldPath) -> Any:
        return self._resolved(self._secret, path)

    def secret_map(self, path: FieldPath) -> Any:
        return self._resolved(self._secret_map, path)

    def config(self, path: FieldPath) -> Any:
        return self._resolved(self._config, path)

    def _resolved(self, resolve: Callable[[FieldPath], Any], path: FieldPath) -> Any:
        with self.gathering():
            return resolve(path)
        return UNKNOWN

    def _reference(self, path: FieldPath) -> Any:
        reference = parse(self._root, Reference, at=path)
        if literal := reference.arm_id or reference.well_known_name:
            return literal
        ref = ObjectRef(str(reference.group), str(reference.kind), self._root.namespace, str(reference.name))
        if ref == self._root.ref:
            return self._own_id
        target = self._locator.find(ref)
        id_ = self._locator.id_of(target) if target else None
        if id_ is None:
            self._missing(path, f"{ref} {'has no id yet' if target else 'does not exist'}", "ReferenceNotFound")
            return self._locator.stand_in_id(ref)
        if not ids.is_below(id_, self._own_id):
            self.dependencies.append(ref)
        return id_

    def _secret(self, path: FieldPath) -> Any:
        selector = parse(self._root, KeySelector, at=path)
        return self._entry("Secret", selector, path, lambda s: secret_value(s, selector.key, offline=self._offline))

    def _secret_map(self, path: FieldPath) -> Any:
        selector = parse(self._root, WholeObject, at=path)
        return self._entry("Secret", selector, path, lambda secret: secret_values(secret, offline=self._offline))

    def _config(self, path: FieldPath) -> Any:
        selector = parse(self._root, KeySelector, at=path)
        return self._entry("ConfigMap", selector, path, lambda config: config.get("data", selector.key))

    def _entry(self, kind: str, selector: WholeObject, path: FieldPath, read: Callable[[Document], Any]) -> Any:
        exporters = [each.ref for each in self._context.documents if self._exports(each, kind, selector.name)]
        self.dependencies.extend(exporters)
        source = self._context.lookup.get("v1", kind, selector.name, self._root.namespace)
        value = read(source) if source else None
        if value is not None:
            return value
        fault = f"has no key {selector.key!r}" if source and isinstance(selector, KeySelector) else "does not exist"
        message, code = f"{kind} {self._root.namespace}/{selector.name} {fault}", f"{kind}NotFound"
        if exporters:
            self.awaited.append(MissingInputError(self._root.problem(path, message), code=code))
        else:
            self._missing(path, message, code)
        return UNKNOWN

    def _missing(self, path: FieldPath, message: str, code: str) -> None:
        if not self._offline:
            raise MissingInputError(self._root.problem(path, message), code=code)
        self.warn(path, f"in these files, {message}, so it must come from the cluster")

    def _exports(self, document: Document, kind: str, name: str) -> bool:
        if document.get("spec", "operatorSpec") is None or document.namespace != self._root.namespace:
            return False
        values, expressions = (document.get("spec", "operatorSpec", section) for section in _EXPORT_SECTIONS[kind])
        destinations = [
            *(values.values() if isinstance(values, Mapping) else ()),
            *(expressions if isinstance(expressions, list) else ()),
        ]
        named = any(isinstance(each, Mapping) and each.get("name") == name for each in destinations)
        return named and document.ref != self._root.ref

    @property
    def _offline(self) -> bool:
        return self._context.mode is Mode.OFFLINE
