"""The types of pulumi-azure-native, read from its generated source.

Importing a module such as `network` costs 30 MiB for good. Reading only the classes that a manifest uses costs
almost nothing, and keeps Pulumi out of the processes that only convert fields.
"""

import ast
import importlib.util
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

PACKAGE = "azure-native"

_CLASS = re.compile(rb"^class (\w+)", re.MULTILINE)
_GETTER = re.compile(r'@pulumi\.getter(?:\(name="([^"]+)"\))?\n(?: +@.*\n)* +def (\w+)\(self\) -> (.*):\n')
_CONSTANT = re.compile(r"""pulumi\.set\(__self__, "(\w+)", '([^']*)'\)""")
_ENUM_MEMBER = re.compile(r'^    \w+ = "(.*)"$', re.MULTILINE)
_API_VERSION = re.compile(r"Uses Azure REST API version ([\w-]+)")
_SCALARS = {"str": "string", "int": "integer", "float": "number", "bool": "boolean"}


@dataclass(frozen=True)
class Scalar:
    """`choices` holds the values of a closed enum."""

    name: str
    choices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Anything:
    """Free-form JSON."""


@dataclass(frozen=True)
class ListOf:
    item: "Shape"


@dataclass(frozen=True)
class MapOf:
    value: "Shape"


@dataclass(frozen=True)
class OneOf:
    variants: tuple["Struct", ...]


@dataclass(frozen=True)
class Field:
    """`constant` is the value by which a variant of a union is known."""

    shape: "Shape"
    required: bool = False
    constant: str | None = None


@dataclass(frozen=True)
class Struct:
    """A class of the SDK. Its fields are read when they are first needed, since types can be recursive."""

    file: Path
    name: str

    @property
    def fields(self) -> Mapping[str, Field]:
        """By wire name."""
        return _fields(self)


Shape = Scalar | Anything | ListOf | MapOf | OneOf | Struct

ANYTHING = Anything()
STRING = Scalar("string")


@dataclass(frozen=True, kw_only=True)
class ResourceType:
    token: str
    api_version: str | None
    inputs: Struct
    outputs: Struct


@cache
def resource_type(token: str) -> ResourceType | None:
    """The resource class with a token such as `azure-native:network:Subnet`, if the SDK has it."""
    match = re.fullmatch(rf"{PACKAGE}:(\w+):(\w+)", token)
    if match is None:
        return None
    module, name = match.groups()
    for file in (_sdk_folder() / module).glob("*.py"):
        if file.stem.replace("_", "") == name.lower() and name in _classes(file):
            # Where a nested type has taken the usual name, the resource's own arguments are `…InitArgs`.
            arguments = f"{name}InitArgs" if f"{name}InitArgs" in _classes(file) else f"{name}Args"
            version = _API_VERSION.search(_source(file, name))
            return ResourceType(
                token=token,
                api_version=version[1] if version else None,
                inputs=Struct(file, arguments),
                outputs=Struct(file, name),
            )
    return None


@cache
def _sdk_folder() -> Path:
    spec = importlib.util.find_spec("pulumi_azure_native")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("pulumi-azure-native is not installed")
    return Path(spec.origin).parent


@cache
def _classes(file: Path) -> Mapping[str, tuple[int, int]]:
    """Where each class starts and ends in a file, in bytes."""
    text = file.read_bytes() if file.exists() else b""
    starts = [(match[1].decode(), match.start()) for match in _CLASS.finditer(text)]
    ends = [start for _, start in starts[1:]] + [len(text)]
    return {name: (start, end) for (name, start), end in zip(starts, ends, strict=False)}


def _source(file: Path, name: str) -> str:
    start, end = _classes(file)[name]
    with file.open("rb") as stream:
        stream.seek(start)
        return stream.read(end - start).decode()


@cache
def _fields(struct: Struct) -> Mapping[str, Field]:
    source = _source(struct.file, struct.name)
    constants = dict(_CONSTANT.findall(source))
    return {
        wire_name or python_name: Field(
            _shape(ast.parse(annotation, mode="eval").body, struct.file.parent),
            required=not annotation.removeprefix("pulumi.Input[").startswith("Optional["),
            constant=constants.get(python_name),
        )
        for wire_name, python_name, annotation in _GETTER.findall(source)
    }


def _shape(annotation: ast.expr, module: Path) -> Shape:
    match annotation:
        case ast.Subscript(value=ast.Name(id="Sequence"), slice=item):
            return ListOf(_shape(item, module))
        case ast.Subscript(value=ast.Name(id="Mapping"), slice=ast.Tuple(elts=[_, value])):
            return MapOf(_shape(value, module))
        case ast.Subscript(value=ast.Name(id="Union"), slice=ast.Tuple(elts=members)):
            return _union([_shape(member, module) for member in members])
        case ast.Subscript(slice=wrapped):  # Input, Output or Optional
            return _shape(wrapped, module)
        case ast.Attribute(attr=name) if name in _SCALARS:
            return Scalar(_SCALARS[name])
        case ast.Constant(value=str(name)):
            return _named(name.removeprefix("outputs."), module)
        case _:
            return ANYTHING


def _union(members: list[Shape]) -> Shape:
    structs = tuple(member for member in members if isinstance(member, Struct))
    if len(structs) == len(members):
        return OneOf(structs)
    # An open enum is written as a union of a scalar and an enum.
    return members[0] if all(isinstance(member, Scalar) for member in members) else ANYTHING


def _named(name: str, module: Path) -> Shape:
    if name in _classes(module / "_enums.py"):
        choices = tuple(_ENUM_MEMBER.findall(_source(module / "_enums.py", name)))
        return Scalar("string", choices) if choices else Scalar("number")
    file = module / ("_inputs.py" if name.endswith("Args") else "outputs.py")
    return Struct(file, name) if name in _classes(file) else ANYTHING
