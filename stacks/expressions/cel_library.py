"""The CEL environment: the runtime's extensions, and Kubernetes' functions written in Python.

Python functions cannot return types of their own, so an address, a URL or a quantity is a map of one entry that
holds its canonical text. Equal values then compare equal.
"""

import functools
import ipaddress
import itertools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from fractions import Fraction
from typing import Any
from urllib.parse import SplitResult, parse_qs, quote, urlsplit

from cel_expr_python import cel
from cel_expr_python.ext import ext_bindings, ext_encoders, ext_lists, ext_math, ext_optional, ext_strings
from google.protobuf.duration_pb2 import Duration
from google.protobuf.timestamp_pb2 import Timestamp
from gotpl.funcs import sprig

BOOL, INT, DOUBLE, STRING = cel.Type.BOOL, cel.Type.INT, cel.Type.DOUBLE, cel.Type.STRING
LIST, MAP, DYN = cel.Type.LIST, cel.Type.MAP, cel.Type.DYN

NamedFunctions = frozenset[tuple[str, Callable[[str], Any]]]
Opaque = dict[str, str]
Address = ipaddress.IPv4Address | ipaddress.IPv6Address
Prefix = ipaddress.IPv4Interface | ipaddress.IPv6Interface
# A leading dot in the name marks a method. Then come the parameters, the result and the implementation.
Signature = tuple[str, Sequence[Any], Any, Callable[..., Any]]

# The runtime compiles transformMap to a function that it lacks and that cannot be declared again. Ours has a name of
# the same length, so it can take that one's place in a serialized expression.
_MISSING_INSERT = "cel.@mapInsert"
_OUR_INSERT = "insertIntoAMap"

_QUANTITY = re.compile(r"([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:([eE][+-]?[0-9]{1,3})|([KMGTPE]i|[numkMGTPE])?)")
_MULTIPLIERS = {
    **{suffix: Fraction(1000) ** power for power, suffix in enumerate(["n", "u", "m", "", *"kMGTPE"], start=-3)},
    **{f"{suffix}i": Fraction(1024) ** power for power, suffix in enumerate("KMGTPE", start=1)},
}


def compile_expression(expression: str, variable_names: frozenset[str], functions: NamedFunctions) -> Any:
    environment = _environment(variable_names, functions)
    program = environment.compile(expression)
    if "transformMap" not in expression:
        return program
    return environment.deserialize(program.serialize().replace(_MISSING_INSERT.encode(), _OUR_INSERT.encode()))


def as_input(value: Any) -> Any:
    """The runtime takes only plain dicts and lists, and times only as protocol buffers."""
    if isinstance(value, Mapping):
        return {key: as_input(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_input(item) for item in value]
    if isinstance(value, timedelta):
        duration = Duration()
        duration.FromTimedelta(value)
        return duration
    if isinstance(value, datetime):
        timestamp = Timestamp()
        timestamp.FromDatetime(value)
        return timestamp
    return value


@functools.lru_cache(maxsize=32)
def _environment(variable_names: frozenset[str], functions: NamedFunctions) -> Any:
    overloads: dict[str, list[Any]] = {}
    signatures = [*_list_functions(), *_network_functions(), *_text_functions(), *_quantity_functions()]
    signatures += [(name, [STRING], DYN, function) for name, function in functions]
    for index, (name, parameters, result, function) in enumerate(signatures):
        overload = cel.Overload(f"ours_{index}", result, parameters, is_member=name.startswith("."), impl=function)
        overloads.setdefault(name.removeprefix("."), []).append(overload)
    return cel.NewEnv(
        config=cel.NewEnvConfigFromYaml("extensions: [{name: two-var-comprehensions}, {name: sets}]"),
        variables=dict.fromkeys(variable_names, DYN),
        extensions=[
            ext_bindings.ExtBindings(),
            ext_encoders.ExtEncoders(),
            ext_lists.ExtLists(),
            ext_math.ExtMath(),
            ext_optional.ExtOptional(),
            ext_strings.ExtStrings(),
        ],
        functions=[cel.FunctionDecl(name, declared) for name, declared in overloads.items()],
    )


def _accepts(parse: Callable[[str], object]) -> Callable[[str], bool]:
    def is_valid(text: str) -> bool:
        try:
            parse(text)
        except ValueError:
            return False
        return True

    return is_valid


def _list_functions() -> Iterator[Signature]:
    yield ".isSorted", [LIST], BOOL, lambda items: all(a <= b for a, b in itertools.pairwise(items))
    yield ".sum", [LIST], DYN, lambda items: sum(items[1:], items[0]) if items else 0
    yield ".min", [LIST], DYN, min
    yield ".max", [LIST], DYN, max
    yield _OUR_INSERT, [MAP, MAP], MAP, _merged
    # A parameter of type dyn matches nothing at run time.
    for key, value in itertools.product([STRING, INT], [BOOL, INT, DOUBLE, STRING, LIST, MAP]):
        yield _OUR_INSERT, [MAP, key, value], MAP, lambda entries, name, item: _merged(entries, {name: item})


def _merged(entries: dict[Any, Any], more: dict[Any, Any]) -> dict[Any, Any]:
    if entries.keys() & more.keys():
        raise ValueError("insert failed: the key already exists")
    return entries | more


def _address(value: str | Opaque) -> Address:
    text = value if isinstance(value, str) else value["@ip"]
    address = ipaddress.ip_address(text)
    if isinstance(address, ipaddress.IPv6Address) and (address.scope_id or address.ipv4_mapped):
        raise ValueError("zones and IPv4-mapped addresses are not allowed")
    return address


def _prefix(value: str | Opaque) -> Prefix:
    text = value if isinstance(value, str) else value["@cidr"]
    address, _, bits = text.partition("/")
    if not re.fullmatch("0|[1-9][0-9]{0,2}", bits):
        raise ValueError("not an address with a prefix length")
    return ipaddress.ip_interface(f"{_address(address)}/{bits}")


def _contains_prefix(outer: Opaque, inner: str | Opaque) -> bool:
    network, candidate = _prefix(outer).network, _prefix(inner).network
    return candidate.network_address in network and candidate.prefixlen >= network.prefixlen


def _is_global_unicast(value: Opaque) -> bool:
    address = _address(value)
    is_special = address.is_unspecified or address.is_loopback or address.is_multicast or address.is_link_local
    return not is_special and str(address) != "255.255.255.255"


def _is_link_local_multicast(value: Opaque) -> bool:
    packed = _address(value).packed
    return packed[:3] == b"\xe0\0\0" if len(packed) == 4 else packed[0] == 0xFF and packed[1] & 0x0F == 2


def _network_functions() -> Iterator[Signature]:
    yield "isIP", [STRING], BOOL, _accepts(_address)
    yield "ip", [STRING], DYN, lambda text: {"@ip": str(_address(text))}
    yield "ip.isCanonical", [STRING], BOOL, lambda text: str(_address(text)) == text
    yield ".family", [MAP], INT, lambda ip: _address(ip).version
    yield ".isUnspecified", [MAP], BOOL, lambda ip: _address(ip).is_unspecified
    yield ".isLoopback", [MAP], BOOL, lambda ip: _address(ip).is_loopback
    yield ".isLinkLocalUnicast", [MAP], BOOL, lambda ip: _address(ip).is_link_local
    yield ".isLinkLocalMulticast", [MAP], BOOL, _is_link_local_multicast
    yield ".isGlobalUnicast", [MAP], BOOL, _is_global_unicast
    yield "isCIDR", [STRING], BOOL, _accepts(_prefix)
    yield "cidr", [STRING], DYN, lambda text: {"@cidr": str(_prefix(text))}
    yield ".ip", [MAP], DYN, lambda cidr: {"@ip": str(_prefix(cidr).ip)}
    yield ".masked", [MAP], DYN, lambda cidr: {"@cidr": str(_prefix(cidr).network)}
    yield ".prefixLength", [MAP], INT, lambda cidr: _prefix(cidr).network.prefixlen
    for argument in (STRING, MAP):
        yield ".containsIP", [MAP, argument], BOOL, lambda cidr, ip: _address(ip) in _prefix(cidr).network
        yield ".containsCIDR", [MAP, argument], BOOL, _contains_prefix


def _url(value: str | Opaque) -> SplitResult:
    text = value if isinstance(value, str) else value["@url"]
    parts = urlsplit(text)
    is_absolute = bool(parts.scheme) or text.startswith("/")
    has_bad_host = " " in parts.netloc or not re.fullmatch(r"(.*@)?(\[.*\]|[^:]*)(:[0-9]*)?", parts.netloc)
    has_bad_escape = re.search("%(?![0-9a-fA-F]{2})", parts.path)
    if not is_absolute or has_bad_host or has_bad_escape or re.search(r"^ |[\x00-\x1f\x7f]", text):
        raise ValueError("not an absolute URL or an absolute path")
    return parts


def _host(url: Opaque) -> str:
    return _url(url).netloc.rpartition("@")[2]


def _port(url: Opaque) -> str:
    port = re.search(":([0-9]*)$", _host(url))
    return port[1] if port else ""


def _text_functions() -> Iterator[Signature]:
    yield "isURL", [STRING], BOOL, _accepts(_url)
    yield "url", [STRING], DYN, lambda text: {"@url": _url(text).geturl()}
    yield ".getScheme", [MAP], STRING, lambda url: _url(url).scheme
    yield ".getHost", [MAP], STRING, _host
    yield ".getHostname", [MAP], STRING, lambda url: re.sub(":[0-9]*$", "", _host(url)).strip("[]")
    yield ".getPort", [MAP], STRING, _port
    yield ".getEscapedPath", [MAP], STRING, lambda url: quote(_url(url).path, safe="/%$&+,:;=@")
    yield ".getQuery", [MAP], MAP, lambda url: parse_qs(_url(url).query, keep_blank_values=True)
    # Sprig's have Go's syntax and run in linear time, which Python's own do not.
    go = sprig.hermetic_text_func_map()
    find: Callable[..., Any] = go["regexFind"]
    find_all: Callable[..., Any] = go["regexFindAll"]
    yield ".find", [STRING, STRING], STRING, lambda text, pattern: find(pattern, text)
    yield ".findAll", [STRING, STRING], LIST, lambda text, pattern: list(find_all(pattern, text, -1) or ())
    yield ".findAll", [STRING, STRING, INT], LIST, lambda text, pattern, most: list(find_all(pattern, text, most) or ())


def _amount(value: str | int | Opaque) -> Fraction:
    if not isinstance(value, str):
        return Fraction(value if isinstance(value, int) else value["@quantity"])
    match = _QUANTITY.fullmatch(value)
    if match is None:
        raise ValueError("not a quantity")
    number, exponent, suffix = match.groups(default="")
    return Fraction(number + exponent) * _MULTIPLIERS[suffix]


def _is_integer(quantity: Opaque) -> bool:
    amount = _amount(quantity)
    return amount.denominator == 1 and -(2**63) <= amount < 2**63


def _as_integer(quantity: Opaque) -> int:
    if not _is_integer(quantity):
        raise ValueError("cannot convert the quantity to an integer")
    return int(_amount(quantity))


def _sign(amount: Fraction) -> int:
    return (amount > 0) - (amount < 0)


def _quantity_functions() -> Iterator[Signature]:
    yield "isQuantity", [STRING], BOOL, _accepts(_amount)
    yield "quantity", [STRING], DYN, lambda text: {"@quantity": str(_amount(text))}
    yield ".isInteger", [MAP], BOOL, _is_integer
    yield ".asInteger", [MAP], INT, _as_integer
    yield ".asApproximateFloat", [MAP], DOUBLE, lambda quantity: float(_amount(quantity))
    yield ".sign", [MAP], INT, lambda quantity: _sign(_amount(quantity))
    yield "sign", [MAP], INT, lambda quantity: _sign(_amount(quantity))
    yield ".isLessThan", [MAP, MAP], BOOL, lambda left, right: _amount(left) < _amount(right)
    yield ".isGreaterThan", [MAP, MAP], BOOL, lambda left, right: _amount(left) > _amount(right)
    yield ".compareTo", [MAP, MAP], INT, lambda left, right: _sign(_amount(left) - _amount(right))
    for argument in (MAP, INT):
        yield ".add", [MAP, argument], DYN, lambda left, right: {"@quantity": str(_amount(left) + _amount(right))}
        yield ".sub", [MAP, argument], DYN, lambda left, right: {"@quantity": str(_amount(left) - _amount(right))}
