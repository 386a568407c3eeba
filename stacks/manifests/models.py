"""The base of every manifest model, and validation that reports in the manifest's own terms."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, Strict, ValidationError, model_validator
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from stacks.errors import InputError, Problem
from stacks.manifests.document import Document, FieldPath
from stacks.manifests.spelling import nearest

ModelT = TypeVar("ModelT", bound=BaseModel)

_MOST_NAMES_LISTED = 12
_REQUIRED = "is required"
_MESSAGES = {
    "missing": _REQUIRED,
    "string_type": "must be a string",
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), "must be a whole number"),
    **dict.fromkeys(("float_type", "float_parsing"), "must be a number"),
    **dict.fromkeys(("bool_type", "bool_parsing"), "must be true or false"),
    **dict.fromkeys(("list_type", "tuple_type", "set_type", "frozen_set_type", "sequence_str"), "must be a list"),
    **dict.fromkeys(("dict_type", "mapping_type", "model_type", "model_attributes_type"), "must be a mapping"),
}


def to_camel(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.capitalize() for word in rest)


class Model(BaseModel):
    """Frozen, with camelCase names in manifests and snake_case names in Python. Unknown fields are refused."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        extra="forbid",
        frozen=True,
        hide_input_in_errors=True,
        # Every command imports every system, and most use few of the models.
        defer_build=True,
    )

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        """Pydantic would take `yes` for 1 and 1 for true, which the API server refuses."""
        for info in cls.model_fields.values():
            if info.annotation in (int, bool, int | None, bool | None) and Strict() not in info.metadata:
                info.metadata = [Strict(), *info.metadata]

    @model_validator(mode="before")
    @classmethod
    def _null_means_absent(cls, data: Any) -> Any:
        """The API server drops a null and applies the default. Only a field of any type can hold one."""
        if not isinstance(data, dict) or None not in data.values():
            return data
        defaulted = {
            name for name, info in _fields(cls).items() if not info.is_required() and info.annotation is not Any
        }
        return {key: value for key, value in data.items() if value is not None or key not in defaulted}


class OpenModel(Model):
    """For objects that others define, of which we read a part. Unknown fields are ignored."""

    model_config = ConfigDict(extra="ignore")


def parse(document: Document, model: type[ModelT], at: FieldPath = ()) -> ModelT:
    """Validates the part of a document at a path. An absent part counts as empty."""
    data = document.get(*at, default={})
    try:
        return model.model_validate(data, by_alias=True, by_name=False)
    except ValidationError as error:
        problems = _problems(document, model, at, error.errors(include_url=False))
    # Raised out here so that it keeps no link to pydantic's error, which holds the input.
    raise InputError(problems)


def _problems(document: Document, model: type[BaseModel], at: FieldPath, errors: list[ErrorDetails]) -> list[Problem]:
    data = document.get(*at, default={})
    found: dict[FieldPath, Problem] = {}
    misspelt: set[FieldPath] = set()
    for error in errors:
        path = (*at, *_manifest_path(data, error))
        if error["type"] == "extra_forbidden":
            names = _names_at(model, error["loc"][:-1])
            meant = nearest(str(path[-1]), names)
            if meant:
                misspelt.add((*path[:-1], meant))
            found[path] = document.problem(path, "unknown field", _unknown_field_fix(meant, names))
        else:
            # Each member of a union reports its own error, and the first says enough.
            found.setdefault(path, document.problem(path, *_explain(error)))
    problems = [problem for path, problem in found.items() if not (path in misspelt and problem.message == _REQUIRED)]
    return sorted(problems, key=lambda problem: problem.line or 0)


def _manifest_path(data: Any, error: ErrorDetails) -> FieldPath:
    """Pydantic's location without the parts that name members of unions."""
    path: list[str | int] = []
    for part in error["loc"]:
        in_mapping = isinstance(data, Mapping) and part in data
        in_list = isinstance(data, list) and isinstance(part, int) and part < len(data)
        if in_mapping or in_list:
            path.append(part)
            data = data[part]
    if error["type"] == "missing":
        path.append(error["loc"][-1])
    return tuple(path)


def _explain(error: ErrorDetails) -> tuple[str, str | None]:
    kind, value, context = error["type"], error["input"], error.get("ctx", {})
    if kind == "missing" or (value is None and kind in _MESSAGES):
        return _REQUIRED, "Give it a value."
    if kind == "string_type" and isinstance(value, bool | int | float):
        read_as = "true or false" if isinstance(value, bool) else "a number"
        return f"must be a string, but YAML reads it as {read_as}", "Put it in quotes."
    if kind in ("value_error", "assertion_error"):
        return str(context["error"]).rstrip("."), None
    if kind == "union_tag_invalid":
        return f"{context['discriminator']} must be one of {context['expected_tags']}", None
    if kind in ("too_short", "string_too_short") and context["min_length"] == 1:
        return "must not be empty", None
    _, should, rest = error["msg"].partition(" should ")
    return _MESSAGES.get(kind, f"must {rest}" if should else error["msg"]), None


def _unknown_field_fix(meant: str | None, names: list[str]) -> str:
    if meant:
        return f"Did you mean {meant!r}?"
    if 0 < len(names) <= _MOST_NAMES_LISTED:
        return f"Remove it, or use one of {', '.join(names)}."
    return "Remove it."


def _names_at(model: type[BaseModel], location: FieldPath) -> list[str]:
    models = [model]
    for part in location:
        # Indexes, map keys and union tags name no field, and leave the candidates as they are.
        fields = [info for candidate in models for name, info in _fields(candidate).items() if name == part]
        if fields:
            models = [inner for info in fields for inner in _models_in(info.annotation)]
    return list(dict.fromkeys(name for candidate in models for name in _fields(candidate)))


def _fields(model: type[BaseModel]) -> dict[str, FieldInfo]:
    return {info.alias or name: info for name, info in model.model_fields.items()}


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    arguments = get_args(annotation)
    if not arguments and isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in arguments:
        yield from _models_in(argument)
