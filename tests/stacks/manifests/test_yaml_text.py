import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stacks.manifests.yaml_text import MOST_DEPTH, YamlError, dump_value, load_value, parse_documents
from tests.support.commands import Command

SCALARS = {
    "yes": True,
    "Off": False,
    "y": True,
    "N": False,
    "yEs": "yEs",
    "~": None,
    "NULL": None,
    "0644": 420,
    "0o17": 15,
    "08": 8,
    "0x1F": 31,
    "0b101": 5,
    "1_000": 1000,
    "+12": 12,
    "1e3": 1000,
    "1.0": 1,
    "1.30": 1.3,
    ".5": 0.5,
    "12:30": "12:30",
    "2024-01-02": "2024-01-02",
    "2024-01-02T03:04:05Z": "2024-01-02T03:04:05Z",
    "1.2.3": "1.2.3",
    "10.0.0.0/16": "10.0.0.0/16",
    "1e999": "1e999",
    "=": "=",
    "'yes'": "yes",
    '"1"': "1",
    "!!str 5": "5",
    "!!int '5'": 5,
    "!!binary aGk=": "hi",
    "!custom 5": "5",
}
STRUCTURES = {
    "{1: a, on: b, 1.5: c}": {"1": "a", "true": "b", "1.5": "c"},
    "[&a {k: 1, j: 2}, {<<: *a, k: 3}]": [{"k": 1, "j": 2}, {"k": 3, "j": 2}],
    "[&a {k: 1}, {k: 3, <<: *a}]": [{"k": 1}, {"k": 1}],
    "[&a {k: 1}, &b {k: 2, j: 2}, {<<: [*a, *b]}]": [{"k": 1}, {"k": 2, "j": 2}, {"k": 1, "j": 2}],
}
JSON_VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**63 - 1)
    | st.floats(allow_nan=False, allow_infinity=False, min_value=-1e15, max_value=1e15)
    | st.text()
    | st.sampled_from([*SCALARS, "<<", "---", "a\n---\nb\n", "%YAML 1.1"]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text() | st.just("<<"), inner, max_size=4),
    max_leaves=12,
)


def error_in(text):
    (error,) = [found for found in parse_documents(text) if isinstance(found, YamlError)]
    return error.problems[0]


def test_values_mean_what_they_mean_to_kubectl():
    table = SCALARS | STRUCTURES
    assert {text: repr(load_value(f"key: {text}")["key"]) for text in table} == {k: repr(v) for k, v in table.items()}


def test_kubectl_itself_agrees(toolchain, tmp_path):
    table = SCALARS | STRUCTURES
    text = "apiVersion: a/v1\nkind: A\nmetadata: {name: a}\nspec:\n" + "".join(f"- {source}\n" for source in table)
    kubectl = Command(toolchain.binary("kubectl"), tmp_path)
    read = kubectl("label", "--local", "-f", "-", "a=b", "-o", "json", stdin=text).json()
    assert repr(read["spec"]) == repr(json.loads(json.dumps(load_value(text)["spec"], sort_keys=True)))


@given(JSON_VALUES)
def test_what_is_dumped_reads_back(value):
    assert load_value(dump_value({"key": value})) == {"key": value}


@given(JSON_VALUES, st.sampled_from([None, 2, "\t"]), st.booleans())
def test_json_reads_as_json(value, indent, ensure_ascii):
    assert load_value(json.dumps({"key": value}, indent=indent, ensure_ascii=ensure_ascii)) == {"key": value}


@given(st.text(alphabet=" \t\n-:,[]{}&*!|>'\"%@#?<.01ay\\\x00\x85"))
def test_any_text_gives_values_or_errors_with_lines(text):
    for found in parse_documents(text):
        assert found.problems[0].line >= 1 if isinstance(found, YamlError) else found.value is not None


def test_lines_count_from_the_top_of_the_file():
    _, second = parse_documents("a: 1\n--- # two\n\nb:\n  - x\n  - c: 1\n")
    assert second.lines == {(): 4, ("b",): 4, ("b", 0): 5, ("b", 1): 6, ("b", 1, "c"): 6}


def test_a_bad_document_hides_no_other():
    found = list(parse_documents("a: [\n---\nb: 1\n---\n\tc: 1\n"))
    assert [type(each).__name__ for each in found] == ["YamlError", "Parsed", "YamlError"]
    assert (found[2].problems[0].line, found[2].problems[0].fix) == (5, "Indent with spaces, not tabs.")


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        pytest.param("a: 1\nb: 2\na: hunter2", 3, "a is already set on line 1", id="duplicate key"),
        pytest.param("a: *hunter2", 1, "names no anchor", id="a password that starts with a star"),
        pytest.param("a: &a [*a]", 1, "names no anchor", id="an alias inside its own anchor"),
        pytest.param("a: 1\nb: {{ hunter2 }}", 2, "key must be a string", id="a Helm template"),
        pytest.param('a: "hunter2\nb: 1', 2, "invalid YAML", id="open quote"),
        pytest.param("a: 1\nb: hunter2\x00", 2, "control character", id="NUL"),
        pytest.param("a: .inf", 1, "infinity", id="not JSON"),
        pytest.param("a: !!int hunter2", 1, "tagged !!int", id="wrong tag"),
        pytest.param("[" * 100_000, 1, f"more than {MOST_DEPTH} levels", id="deep YAML"),
        pytest.param('{"a":' * 100_000, 1, f"more than {MOST_DEPTH} levels", id="deep JSON"),
        pytest.param(f"a: &a {'x' * 2**20}\nb: [{'*a,' * 20}]", 2, "aliases expand", id="long text repeated"),
        pytest.param(
            "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(20)),
            6,
            "aliases expand",
            id="billion laughs",
        ),
    ],
)
def test_refusals_give_the_line_and_no_value(text, line, message):
    problem = error_in(text)
    assert problem.line == line
    assert message in problem.message
    assert "hunter2" not in str(problem)


def test_template_output_follows_go():
    assert load_value("a: 1\na: 2") == {"a": 2}
    assert load_value("  \n# nothing\n") is None
    assert load_value("false") is False
