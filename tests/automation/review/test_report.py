import json
import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from automation.driver.results import FieldChange, Op, Step
from automation.review.markdown import GITHUB_COMMENT_LIMIT, to_markdown
from automation.review.report import Basis, Report, may_replace
from automation.review.saved import from_json, to_data
from automation.review.terminal import to_text
from stacks.errors import InputError
from tests.automation.review.reports import RESIZE, fleet, live, moved_zone, stack

MARKDOWN = MarkdownIt("commonmark", {"html": True}).enable(["table", "strikethrough"])
OUR_TOKENS = {"heading", "paragraph", "bullet_list", "list_item", "inline", "strong", "text", "code_inline"}
HOSTILE = st.lists(
    st.sampled_from(
        [
            *(
                "`",
                "``",
                "```",
                "|",
                "<img src=x>",
                "<!--",
                "@octocat",
                "#12",
                "!3",
                "GH-4",
                "[a](b)",
                "**",
                "_a_",
                "~~",
            ),
            *(
                "\n",
                "\n\n# ",
                "\n/merge",
                "\r",
                "\\",
                " ",
                "1.",
                "-",
                "&amp;",
                ":x:",
                "http://a.b",
                "www.a.b",
                "\x1b[2J",
                "a",
            ),
        ]
    ),
    max_size=6,
).map("".join)


def plain_text(report):
    return re.sub(r"\x1b\[\d+m", "", to_text(report))


def test_worst_news_comes_first():
    report = live(
        stack("calm", steps=[RESIZE], effects=["create the linked role"]),
        stack("broken", error="the cloud refused the keys"),
        stack("moved", steps=[RESIZE, moved_zone("10.0.9.0/24")], held=True, digest="0123456789abcdef"),
        stack("idle"),
    )
    assert plain_text(report).splitlines() == [
        "1 stack failed, 1 stack held for approval. 1 to replace, 2 to update, 1 effect in 2 of 4 stacks.",
        "Live preview against real state. "
        "It cannot know values that only an apply produces, later passes, or what changes from now on.",
        "",
        "Deletes and replacements",
        "  Network team/moved",
        "    replace Switch zone-a: Its machines lose their network.",
        '      cidrBlock: "10.0.1.0/24" → "10.0.9.0/24" (forces the replacement)',
        '      description: (none) → "moved"',
        '    held until you add this to the manifest\'s annotations: stackwright.dev/approve: "0123456789abcdef"',
        "",
        "Failed",
        "  Network team/broken",
        "    the cloud refused the keys",
        "",
        "Changes",
        "  The same in 2 stacks",
        "    update Eip egress",
        "      bandwidth: 100 → 200",
        "    in Network team/calm, Network team/moved",
        "",
        "Effects outside the stack",
        "  Network team/calm",
        "    create the linked role",
    ]


def test_stacks_fold_when_only_their_own_names_differ_and_never_when_values_do():
    def renamed(name, new=200):
        change = FieldChange(path="bandwidth", old=100, new=new)
        return stack(name, steps=[replace(RESIZE, name=f"{name}-egress", changes=[change])])

    text = to_markdown(live(renamed("one"), renamed("two"), renamed("three", 300)))
    assert "**The same in 2 stacks**\n\n- update `Eip` `<name>-egress`" in text
    assert "**`Network team/three`**\n\n- update `Eip` `three-egress`" in text


def test_an_offline_report_says_what_it_cannot_know():
    steps = [replace(moved_zone("10.0.9.0/24"), op=Op.UPDATE), RESIZE]
    text = to_markdown(Report(basis=Basis.OFFLINE, base="main", stacks=[stack("a", steps=steps)], unaffected=4))
    assert text.startswith(
        "### Stackwright: 2 to update (1 may replace) in 1 of 5 stacks.\n\nOffline comparison with `main`"
    )
    assert "cannot tell which updates replace" in text
    assert text.index("may replace `Switch`") < text.index("#### Changes")


@pytest.mark.parametrize(
    ("token", "path", "expected"),
    [
        ("kubernetes:cluster.x-k8s.io/v1beta2:MachineDeployment", "spec.replicas", False),
        ("kubernetes:cluster.x-k8s.io/v1beta2:MachineDeployment", "metadata.name", True),
        ("kubernetes:storage.k8s.io/v1:StorageClass", "provisioner", True),
        ("kubernetes:core/v1:Service", "spec.clusterIP", True),
    ],
)
def test_a_custom_kind_may_be_replaced_only_by_renaming(token, path, expected):
    assert (
        may_replace(replace(RESIZE, type=token, precious=True, changes=[FieldChange(path=path, old=1, new=2)]))
        is expected
    )


def test_long_values_are_cut_around_their_difference():
    change = FieldChange(path="script", old="x" * 900 + "before" + "y" * 900, new="x" * 900 + "after" + "y" * 900)
    text = to_markdown(live(stack("a", steps=[replace(RESIZE, changes=[change])])))
    assert re.search(r"`…x+beforey+…` → `…x+aftery+…`", text)
    assert len(text) < 900


@pytest.mark.parametrize("destructive", [20, 200])
def test_200_stacks_fit_one_comment_with_totals_and_destructive_steps(destructive):
    report = fleet(200, destructive)
    text = to_markdown(report)
    assert len(text.encode()) <= GITHUB_COMMENT_LIMIT < len(to_markdown(report, 10**7))
    assert f"{destructive} to delete, {destructive} to replace, 2000 to update in 200 of 200 stacks." in text
    assert "1 stack failed" in text
    assert "the cloud refused the keys" in text
    grave = text.partition("#### Failed")[0]
    assert all(each.subject in grave and each.digest in grave for each in report.stacks[:destructive])
    assert "**replace** `Switch` `zone-a`" in grave
    assert "**delete** `Eip` `old-egress`" in grave
    assert "Cut to fit" in text
    assert "some of them destructive" not in text


def test_a_cut_falls_between_resources():
    report = fleet(10, 3)
    for limit in range(6000, 6400, 53):
        changes = to_markdown(report, limit).partition("#### Changes")[2]
        assert changes.count("- update") * 2 == changes.count("  - `") > 0


def test_a_cut_that_loses_destructive_steps_says_so():
    text = to_markdown(fleet(200, 200), 3000)
    assert len(text.encode()) <= 3000
    assert "**some of them destructive or failed**" in text


@given(HOSTILE)
def test_a_users_text_stays_text(text):
    change = FieldChange(path=text, old=text, new={text: [text]}, replaces=True)
    step = Step(op=Op.REPLACE, urn=text, type=text, name=text, changes=[change], meaning=text)
    lists = dict.fromkeys(("effects", "adopted", "notes", "warnings", "pending", "changed_inputs"), (text,))
    report = Report(
        basis=Basis.LIVE, base=text, problems=[text], stacks=[stack(text, steps=[step], error=text, **lists)]
    )
    markdown = to_markdown(report)
    tokens = [token for block in MARKDOWN.parse(markdown) for token in (block, *(block.children or ()))]
    assert {token.type.removesuffix("_open").removesuffix("_close") for token in tokens} <= OUR_TOKENS
    outside_code = " ".join(token.content for token in tokens if token.type == "text")
    assert not re.search(r"[@#!<|`&\\]|://|www\.|GH-|:x:", outside_code)
    assert not re.search(r"^\s*/", markdown, re.MULTILINE)
    assert not re.search(r"[\x1b\r]", plain_text(report) + markdown)


def test_a_saved_report_reads_back():
    report = replace(fleet(3, 1), base="main", unaffected=2, problems=("bad.yaml:1: invalid YAML",))
    data = to_data(report)
    assert data["stacks"][0]["steps"][0] == {
        "op": "replace",
        "type": "alicloud:vpc/switch:Switch",
        "name": "zone-a",
        "paths": ["description", "cidrBlock"],
    }
    assert to_markdown(from_json(json.dumps(data), "saved.json")) == to_markdown(report)


@pytest.mark.parametrize(
    "spoil",
    [
        pytest.param(lambda data: data.update(version=2), id="a newer format"),
        pytest.param(lambda data: data.update(mode="**trusted**"), id="an unknown mode"),
        pytest.param(lambda data: data["stacks"][0].update(digest='x" @all'), id="text as a digest"),
        pytest.param(lambda data: data["stacks"][0]["details"].pop(), id="a detail short"),
    ],
)
def test_a_saved_report_is_checked(spoil):
    data = to_data(fleet(1, 1))
    spoil(data)
    with pytest.raises(InputError, match=r"saved\.json: is not a saved preview"):
        from_json(json.dumps(data), "saved.json")


def test_the_verdict_of_a_saved_report_is_worked_out_again():
    data = to_data(fleet(2, 1)) | {"verdict": "No changes."}
    assert "1 to delete" in from_json(json.dumps(data), "saved.json").verdict()
