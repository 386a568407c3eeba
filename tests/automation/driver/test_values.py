"""Names, paths, fingerprints and redaction."""

import base64
import re
from dataclasses import dataclass

from hypothesis import given
from hypothesis import strategies as st
from pydantic import SecretStr

from automation.driver.diffs import differing_paths, format_property_path, parse_property_path, value_at
from automation.driver.fingerprint import Fingerprinter
from automation.driver.redaction import redact
from stacks.manifests.document import ObjectRef
from stacks.naming import stack_name

KEYS = st.text(min_size=1, max_size=6).filter(lambda key: not key.startswith("__"))
JSON = st.recursive(
    st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)
WORD = st.text("ab.-", min_size=1, max_size=4) | st.just("a" * 120)
IDENTITY = st.tuples(WORD, st.builds(ObjectRef, WORD, WORD, WORD, WORD))


@dataclass(frozen=True)
class Args:
    size: int
    login: dict


def test_stack_names_are_those_of_the_first_release():
    root = ObjectRef("extensions.gardener.cloud", "Infrastructure", "shoot--demo--basic", "network")

    assert stack_name("default", root) == "default.infrastructure.shoot--demo--basic.network-225377a5a0"


@given(IDENTITY, IDENTITY)
def test_stack_names_are_valid_and_never_shared(first, second):
    assert re.fullmatch(r"[a-z0-9.-]{1,100}", stack_name(*first))
    assert (stack_name(*first) == stack_name(*second)) == (first == second)


@given(st.lists(KEYS | st.integers(0, 99), max_size=5).map(tuple))
def test_property_paths_survive_a_round_trip(path):
    assert parse_property_path(format_property_path(path)) == path


@given(JSON, JSON)
def test_values_differ_exactly_where_the_paths_say(old, new):
    paths = list(differing_paths(old, new))

    assert bool(paths) == (old != new)
    assert all(value_at(old, path) != value_at(new, path) for path in paths)


def test_a_digest_follows_secrets_and_the_key_but_not_the_order_of_a_map():
    keyed = Fingerprinter("key", "file:///state")
    digest = keyed.digest(Args(1, {"user": "u", "password": SecretStr("one")}))

    assert digest == keyed.digest(Args(1, {"password": SecretStr("one"), "user": "u"}))
    assert digest != keyed.digest(Args(1, {"user": "u", "password": SecretStr("two")}))
    assert digest != Fingerprinter("other", "file:///state").digest(
        Args(1, {"user": "u", "password": SecretStr("one")})
    )


@given(st.text(st.characters(codec="utf-8", min_codepoint=128), min_size=5, max_size=30))
def test_a_secret_is_blanked_in_each_spelling(secret):
    encoded = base64.b64encode(secret.encode()).decode()

    assert redact(f"bad {secret} or {encoded}", Args(1, {"a": [SecretStr(secret)]})) == "bad [secret] or [secret]"
    assert redact(f"bad {secret}", SecretStr(encoded)) == "bad [secret]"
