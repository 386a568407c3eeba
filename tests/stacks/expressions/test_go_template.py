import json
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stacks.expressions.go_template import PLAIN, UNREPEATABLE, Dialect, TemplateError, check, render

MARKER = "hunter2-marker"
SECRET = Dialect(secret=True, missing_key_fails=True, without=UNREPEATABLE, functions={"twice": lambda text: text * 2})


def outcome(source, data):
    try:
        return render(source, data)
    except TemplateError as error:
        return error.stage


def test_results_equal_cluster_apis(upstream):
    cases = json.loads((upstream / "topology/expected/go-templates.json").read_text())
    ours = {case["template"]: outcome(case["template"], case["data"]) for case in cases}
    assert ours == {case["template"]: case.get("text", case.get("error")) for case in cases}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("{{ .big }} {{ .port }}", "1e+06 6443"),
        ("{{ eq .port 6443 }}", "execute"),
        ('{{ eq .missing "" }} {{ ne .null "" }} {{ eq .missing .null }}', "false true true"),
        ("{{ .missing }} {{ .missing.deeper }}", "<no value> <no value>"),
        ("{{ .null.deeper }}", "execute"),
        ('é {{ .missing | toJson }} {{ .missing | not }} {{ .missing | eq "a" }}', "é null true false"),
        ('{{ print .missing }} {{ printf "%s" .null }}', "<nil> %!s(<nil>)"),
        ('{{ define "t" }}{{ .missing | empty }}{{ end }}{{ template "t" . }}', "true"),
        ("{{ .text.upper }}", "execute"),
        ("{{ .text.__class__ }}", "execute"),
        ('{{ (semver "v1.2.3").Minor }}', "2"),
        ('{{ env "HOME" }}', "parse"),
        ('{{ getHostByName "localhost" }}', "parse"),
    ],
)
def test_go_semantics(source, expected):
    assert outcome(source, {"big": 1000000, "port": 6443, "null": None, "text": "a"}) == expected


def test_naming_templates_have_no_sprig_and_no_missing_keys():
    assert render("{{ .cluster.name }}-x", {"cluster": {"name": "a"}}, dialect=PLAIN) == "a-x"
    with pytest.raises(TemplateError, match="upper"):
        check("{{ upper .name }}", dialect=PLAIN)
    with pytest.raises(TemplateError, match="template line 2: there is no key 'nmae'"):
        render("a\n{{ .nmae }}", {"name": "a"}, dialect=PLAIN)


def test_a_dialect_adds_and_removes_functions():
    assert render("{{ twice .a | upper }}", {"a": "x"}, dialect=SECRET) == "XX"
    with pytest.raises(TemplateError, match="randInt"):
        check("{{ randInt 1 9 }}", dialect=SECRET)


def test_data_is_never_changed():
    data = {"map": {"a": "1"}}
    assert render('{{ $_ := set .map "b" "2" }}{{ .map.b }}', data) == "2"
    assert data == {"map": {"a": "1"}}


@pytest.mark.parametrize(
    "action",
    [
        "fail .key",
        "mustFromJson .key",
        "semverCompare .key .key",
        'regexReplaceAll (print "(" .key) "" ""',
        'mustToDate "2006" .key',
        "range $a, $b := atoi .pin }}{{ end",
        "index .key .key",
        "lt .key 1",
        ".key.field",
    ],
)
def test_errors_give_the_line_and_no_secret(action):
    with pytest.raises(TemplateError) as caught:
        render(f"one\n{{{{ {action} }}}}", {"key": MARKER, "pin": "73519"}, dialect=SECRET)
    assert pickle.loads(pickle.dumps(caught.value)).line == 2
    assert MARKER not in str(caught.value)
    assert "73519" not in str(caught.value)
    assert caught.value.__suppress_context__


@pytest.mark.parametrize(
    "source",
    [
        '{{ repeat 99999999999 "a" }}',
        "{{ until 99999999999 }}",
        "{{ seq 1 99999999999 }}",
        '{{ indent 99999999999 "a" }}',
        "{{ range 9999 }}a{{ end }}",
        '{{ $x := "a" }}{{ range 99 }}{{ $x = print $x $x }}{{ end }}',
        "{{ $x := list 1 }}{{ range 99 }}{{ $x = list $x $x }}{{ end }}",
        '{{ $x := dict }}{{ set $x "a" $x }}',
        '{{ define "t" }}{{ template "t" }}{{ end }}{{ template "t" }}',
        "a" * 300_000,
        "{{" + "(" * 5000 + "1" + ")" * 5000 + "}}",
    ],
    ids=lambda source: source[:40],
)
def test_runaway_templates_are_stopped(source):
    with pytest.raises(TemplateError, match=r"limit|deep"):
        render(source, {}, dialect=Dialect(max_output=1000))


WORDS = ["{{", "}}", "{{-", "|", "(", ")", ".a", ".b", ".", "$", "if", "end", "range", "eq", "nil", "1", '"é"', "index"]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(WORDS), max_size=6))
def test_any_action_renders_or_raises_our_error(words):
    assert isinstance(outcome("{{ " + " ".join(words) + " }}", {"a": [1], "b": None}), str)
