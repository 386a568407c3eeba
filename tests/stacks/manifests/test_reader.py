import codecs
import io
import json
from pathlib import Path

import pytest

from stacks.errors import InputError
from stacks.manifests import files
from stacks.manifests.reader import documents_from_text, read_documents, read_paths
from stacks.manifests.variables import read_env_file
from stacks.manifests.yaml_text import dump_value

FIRST = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata:\n  text: |\n    größe\n    two\n"
SECOND = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: b\n"
CLEAN = f"{FIRST}---\n{SECOND}"
BODIES = [document.body for document in documents_from_text(CLEAN)]
AS_LIST = {"apiVersion": "v1", "kind": "List", "items": BODIES}
UNTYPED = [{key: value for key, value in body.items() if key not in ("apiVersion", "kind")} for body in BODIES]

VARIANTS = {
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "CR": CLEAN.replace("\n", "\r").encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "two files with marks, joined": FIRST.encode("utf-8-sig") + f"---\n{SECOND}".encode("utf-8-sig"),
    "PowerShell": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 big-endian": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-le"),
    "UTF-32": CLEAN.encode("utf-32"),
    "empty documents and comments": f"%YAML 1.1\n---\n# one\n---\n{FIRST}...\n--- # two\n{SECOND}---\n---".encode(),
    "List": dump_value(AS_LIST).encode(),
    "typed list": dump_value({"apiVersion": "v1", "kind": "ConfigMapList", "items": UNTYPED}).encode(),
    "JSON List": json.dumps(AS_LIST, indent="\t").encode(),
    "JSON array": json.dumps(BODIES).encode(),
    "JSON stream": "\n".join(map(json.dumps, BODIES)).encode(),
}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def problems(*paths, variables=None):
    return [str(problem) for problem in read_paths(paths, variables).problems]


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_read_as_the_clean_file(variant):
    assert [document.body for document in read_documents([write("a.yaml", VARIANTS[variant])])] == BODIES


def test_items_of_a_list_keep_their_lines():
    second = read_documents([write("a.yaml", VARIANTS["List"])])[1]
    assert VARIANTS["List"].decode().split("\n")[second.line_of(("metadata", "name")) - 1] == "    name: b"


def test_a_folder_is_read_once_in_order_without_what_is_not_a_manifest():
    write("all/z.YML", FIRST)
    write("all/deep/b.json", json.dumps(BODIES[1]))
    write("all/chart/values.yaml", "replicas: 2")
    write("all/chart/Chart.yaml", "apiVersion: v2\nname: chart")
    write("all/.git/c.yaml", "[")
    write("all/README.md", "[")
    Path("all/deep/loop").symlink_to("..")
    reading = read_paths(["all", "all/deep/b.json"])
    assert [document.file for document in reading.require_clean()] == ["all/z.YML", "all/deep/b.json"]
    assert reading.foreign == 2


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(VARIANTS["PowerShell"])))
    assert [(each.file, each.name) for each in read_documents(["-"])] == [("<stdin>", "a"), ("<stdin>", "b")]


def test_every_problem_is_reported_at_once():
    assert problems(
        "absent.yaml",
        write("latin.yaml", FIRST.encode("latin-1")),
        write("text.yaml", "hello"),
        write("typo.yaml", "\napiversion: v1\nkind: Secret"),
        write("sealed.yaml", "apiVersion: ENC[AES256_GCM,data:x]\nkind: ENC[AES256_GCM,data:y]"),
        write("list.yaml", "apiVersion: v1\nkind: list\nitems: []"),
        write("pasted.yaml", "apiVersion: v1\nkind:\u00a0Secret\nmetadata: {}"),
        write("large.yaml", b"#" * (files.MOST_BYTES + 1)),
    ) == [
        "absent.yaml: cannot be read: no such file or directory",
        "latin.yaml:7: is not valid UTF-8. Save it as UTF-8.",
        "text.yaml:1: is not a Kubernetes object. Give it an apiVersion and a kind.",
        "typo.yaml:2: apiVersion: is required. Correct the spelling of 'apiversion'.",
        "sealed.yaml:1: is encrypted with SOPS. "
        "Decrypt the file first, as in `sops decrypt FILE | stackwright up -f - --yes`.",
        "list.yaml:1: kind: has items, but is no list. Did you mean 'List'?",
        "pasted.yaml:3: invalid YAML: could not find expected ':' while scanning a simple key from line 2. "
        "Replace the no-break space on this line or the one above with an ordinary space.",
        "large.yaml: is larger than 32 MiB. Split it into several files.",
    ]


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("${COUNT}", 3),
        ('"${ COUNT }"', "3"),
        ("${ABSENT:=4}", 4),
        ("${EMPTY:-five}", "five"),
        ("${ABSENT=${COUNT}}", 3),
        ("${ABSENT:=[]}", []),
        ("${ABSENT:={}}", {}),
        ("$${COUNT} $COUNT", "${COUNT} $COUNT"),
        ("${VERSION#v}", "1.33.1+a+b"),
        ("${VERSION##*+}", "b"),
        ("${VERSION%.*}", "v1.33"),
        ("${VERSION%%.*}", "v1"),
        ("${VERSION%none}", "v1.33.1+a+b"),
        ("${VERSION/+/_}", "v1.33.1_a+b"),
        ("${VERSION//+/\\/}", "v1.33.1/a/b"),
        ("${VERSION//.}", "v1331+a+b"),
        ("${VERSION/#v/${COUNT}-}", "3-1.33.1+a+b"),
        ("${VERSION/%b/c}", "v1.33.1+a+c"),
        ("${VERSION^} ${VERSION^^}", "V1.33.1+a+b V1.33.1+A+B"),
        ("${LITERAL}", "${COUNT}"),
        ("x # ${COUNT}\n# ${ABSENT}", "x"),
    ],
)
def test_variables(source, value):
    settings = "# note\nexport COUNT=3\r\nEMPTY=\nLITERAL='${COUNT}'\nVERSION=\"v1.33.1+a+b\"\n"
    variables = read_env_file(Path(write("vars.env", settings)))
    assert read_documents([write("a.yaml", f"{SECOND}value: {source}")], variables)[0].get("value") == value


def test_nothing_is_substituted_without_an_env_file_or_from_the_environment(monkeypatch):
    monkeypatch.setenv("WHO", "me")
    name = write("a.yaml", SECOND + "a: ${WHO}\nb: ${WHO}\nc: ${WHO:1:2}")
    assert read_documents([name])[0].get("a") == "${WHO}"
    assert [problem.partition(". ")[0] for problem in problems(name, variables={})] == [
        "a.yaml:5: variable WHO has no value",
        "a.yaml:7: unsupported ${…} expression",
    ]


def test_lines_are_the_files_own_after_a_value_of_several_lines():
    (document,) = read_documents([write("a.yaml", SECOND + "a: '${KEY}'\nb: 1")], {"KEY": "one\ntwo\nthree"})
    assert document.line_of(("b",)) == 6


def test_a_bad_env_file_names_the_line_and_not_its_text():
    with pytest.raises(InputError, match=r"^vars\.env:3: is not NAME=value$"):
        read_env_file(Path(write("vars.env", "A=1\n\nhunter2 oops\n")))
