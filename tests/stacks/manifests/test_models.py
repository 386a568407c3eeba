from typing import Any, Literal

import pytest
from pydantic import Field, SecretStr, field_validator

from components.values import UNKNOWN
from stacks.errors import InputError
from stacks.manifests.models import Model, OpenModel, parse
from stacks.manifests.reader import documents_from_text
from stacks.manifests.secrets import secret_value, secret_values


class Zone(Model):
    node_cidr: str
    size: int | Literal["auto"] = 1
    count: int | None = None
    public: bool = False

    @field_validator("node_cidr")
    @classmethod
    def _has_mask(cls, value):
        if "/" not in value:
            raise ValueError("needs a mask")
        return value


class Spec(Model):
    zones: tuple[Zone, ...] = ()
    by_name: dict[str, Zone] = Field(default_factory=dict)
    mode: Literal["fast", "safe"] = "safe"
    k8s_version: str | None = None
    anything: Any = "default"


def document(text, kind="Thing"):
    return documents_from_text(f"apiVersion: v1\nkind: {kind}\nmetadata: {{name: a}}\n{text}", "a.yaml")[0]


def problems(spec):
    with pytest.raises(InputError) as caught:
        parse(document(f"spec:\n{spec}"), Spec, at=("spec",))
    assert caught.value.__context__ is None
    return [str(problem).replace("Thing a: spec.", "") for problem in caught.value.problems]


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        (" zones:\n - nodeCdr: a/1", "a.yaml:6: zones[0].nodeCdr: unknown field. Did you mean 'nodeCidr'?"),
        (
            " byName:\n  mode: {nodeCidr: a/1, sise: 1}",
            "a.yaml:6: byName.mode.sise: unknown field. Did you mean 'size'?",
        ),
        (" by_name: {}", "a.yaml:5: by_name: unknown field. Did you mean 'byName'?"),
        (" zonse:", "a.yaml:5: zonse: unknown field. Did you mean 'zones'?"),
        (" zones:\n - size: 1", "a.yaml:6: zones[0].nodeCidr: is required. Give it a value."),
        (" zones:\n - nodeCidr: hunter2", "a.yaml:6: zones[0].nodeCidr: needs a mask"),
        (" zones:\n - {nodeCidr: a/1, size: hunter2}", "a.yaml:6: zones[0].size: must be a whole number"),
        (" zones:\n - {nodeCidr: a/1, count: yes}", "a.yaml:6: zones[0].count: must be a whole number"),
        (" zones:\n - {nodeCidr: a/1, public: 1}", "a.yaml:6: zones[0].public: must be true or false"),
        (" zones: hunter2", "a.yaml:5: zones: must be a list"),
        (" mode: hunter2", "a.yaml:5: mode: must be 'fast' or 'safe'"),
        (
            " k8sVersion: 1.30",
            "a.yaml:5: k8sVersion: must be a string, but YAML reads it as a number. Put it in quotes.",
        ),
    ],
)
def test_one_mistake_gives_one_message(spec, expected):
    assert problems(spec) == [expected]


def test_every_mistake_is_reported_in_file_order():
    assert [text[:8] for text in problems(" mode: x\n k8sVersion: []\n zones: 1")] == [f"a.yaml:{n}" for n in (5, 6, 7)]


def test_null_means_absent_unless_any_value_is_allowed():
    spec = parse(document("spec: {zones: null, mode: null, anything: null}"), Spec, at=("spec",))
    assert spec == Spec(anything=None)


def test_an_open_model_ignores_what_it_does_not_know():
    class Typed(OpenModel):
        api_version: str

    assert parse(document("other: 1"), Typed).api_version == "v1"


def test_string_data_wins_over_data():
    secret = document("data: {a: b25l, b: b25l, c: null}\nstringData: {b: two}", "Secret")
    assert secret_values(secret) == {"a": SecretStr("one"), "b": SecretStr("two"), "c": SecretStr("")}


def test_bad_secret_values_are_named_but_not_shown():
    secret = document("data:\n  a: hunter2!\n  b: /w==\n  c: b25l\nstringData:\n  d: 12345", "Secret")
    with pytest.raises(InputError) as caught:
        secret_values(secret)
    assert [(p.field, p.line) for p in caught.value.problems] == [("data.a", 5), ("data.b", 6), ("stringData.d", 9)]
    assert "hunter2" not in str(caught.value)
    assert (secret_value(secret, "c"), secret_value(secret, "absent")) == (SecretStr("one"), None)


def test_ciphertext_is_never_a_value():
    secret = document("stringData:\n  a: ENC[AES256_GCM,data:abc,iv:d,tag:e,type:str]", "Secret")
    assert secret_values(secret, offline=True) == {"a": UNKNOWN}
    with pytest.raises(InputError, match="is encrypted with SOPS"):
        secret_values(secret)
