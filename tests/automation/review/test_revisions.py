"""`preview --base` through the real command. It has no credentials, no state and no binaries."""

import subprocess
from pathlib import Path

import pytest

from automation.review.affected import affected_stacks
from automation.review.markdown import GITHUB_COMMENT_LIMIT
from automation.review.revisions import Source, revisions
from stacks.errors import InputError
from stacks.manifests.collection import load_manifests
from stacks.registry import load_system
from stacks.system import Context, Mode
from tests.automation.cli.networks import ADD_ZONE, KEY_SECRET, MOVE_ZONE, Network
from tests.support.names import EXAMPLES

CIPHERTEXT = "ENC[AES256_GCM,data:{},type:str]"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("STACKWRIGHT_SYSTEMS", "alicloud")


def git(*arguments):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")
    return subprocess.run(["git", *identity, *arguments], check=True, capture_output=True, text=True).stdout.strip()


def commit():
    git("init", "--quiet")
    git("add", "--all")
    git("commit", "--quiet", "--message", "Change")
    return git("rev-parse", "HEAD")


def write_marker(path, name):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n")


def names_in(base, *files, head=None, **settings):
    with revisions(Source(files=list(map(Path, files)), **settings), base, head) as both:
        return [[document.name for document in source.read().require_clean()] for source in both]


def test_git_revisions_are_read_without_touching_the_repository(tmp_path, monkeypatch):
    write_marker("repo/fleet/all/a.yaml", "old-${N}")
    write_marker("outside.yaml", "shared")
    Path("repo/fleet/vars.env").write_text("N=1")
    Path("repo/.gitattributes").write_text("fleet export-ignore\n")
    monkeypatch.chdir("repo")
    first = commit()
    write_marker("fleet/all/a.yaml", "next")
    commit()
    write_marker("fleet/all/a.yaml", "edited-${N}")
    write_marker("fleet/new.yaml", "new")
    Path("fleet/vars.env").write_text("N=2")
    status = git("status", "--porcelain")
    monkeypatch.chdir("fleet")

    files = ("all", tmp_path / "repo/fleet/new.yaml", "../../outside.yaml")
    assert names_in(first, *files, env_file=Path("vars.env")) == [["old-1", "shared"], ["edited-2", "new", "shared"]]
    assert names_in("HEAD~1", ".", head="HEAD") == [["old-${N}"], ["next"]]
    assert names_in("HEAD", render_command="sed s/name:./\\&made-/ all/a.yaml") == [["made-next"], ["made-edited-${N}"]]
    assert names_in("HEAD", "built", render_command="mkdir built && cp all/a.yaml built")[0] == ["next"]
    with pytest.raises(InputError, match="neither a path nor a git revision"):
        names_in("--output=written", "all")
    with pytest.raises(InputError, match="the render command exited with 3"):
        names_in("HEAD", render_command="exit 3")
    subprocess.run(["rm", "-r", "built"], check=True)
    assert git("status", "--porcelain") == status


def test_a_base_path_is_a_stand_in_or_a_copy_of_this_folder():
    write_marker("new/a.yaml", "head")
    write_marker("old/a.yaml", "stand-in")
    write_marker("checkout/new/a.yaml", "copy")
    write_marker("checkout/other/a.yaml", "unrelated")
    assert names_in("old", "new") == names_in("old/a.yaml", "new/a.yaml") == [["stand-in"], ["head"]]
    assert names_in("old", "new", render_command="cat a.yaml") == [["stand-in"], ["head"]]
    assert names_in("checkout", "new") == [["copy"], ["head"]]


def affected(system_name, base, head):
    def context_of(manifests, root):
        return Context(root=root.document, lookup=manifests.lookup(), documents=manifests.in_order, mode=Mode.OFFLINE)

    systems = [load_system(system_name)]
    loaded = [load_manifests([folder], systems) for folder in (base, head)]
    return affected_stacks(*loaded, context_of)


def test_a_file_that_cannot_be_read_is_not_a_removal():
    for name in ("broken", "misspelt", "moved", "removed"):
        Network(name).write(Path(f"base/{name}.yaml"))
    Network("broken").write(Path("head/broken.yaml"), ("kind: Infrastructure\n", "kind: [Infrastructure\n"))
    Network("misspelt").write(Path("head/misspelt.yaml"), ("kind: Infrastructure\n", "kind: Infrastucture\n"))
    Network("moved").write(Path("head/elsewhere.yaml"), ("# A new VPC", "# Another comment"))
    assert [(each.old.document.namespace, each.new) for each in affected("alicloud", "base", "head")] == [
        ("removed", None)
    ]


def test_a_shared_class_affects_its_clusters():
    text = (EXAMPLES / "topology/basic.yaml").read_text()
    edited = text.replace(
        "kind: ClusterClass\nmetadata:\n", "kind: ClusterClass\nmetadata:\n  labels: {edited: 'yes'}\n"
    )
    for folder, content in (("base", text), ("head", edited)):
        Path(folder).mkdir()
        Path(folder, "all.yaml").write_text(content)
    (found,) = affected("topology", "base", "head")
    assert (found.root.document.kind, [ref.kind for ref in found.changed_inputs]) == ("Cluster", ["ClusterClass"])


@pytest.mark.slow
def test_only_affected_stacks_run_and_one_failure_hides_no_other(stackwright, tmp_path):
    def write(name, *edits):
        Network(name).write(Path(f"fleet/{name}.yaml"), *edits)

    for name in ("same", "moved", "grown-a", "grown-b", "rotated", "removed", "broken"):
        write(name)
    write("sealed", (KEY_SECRET, CIPHERTEXT.format("old")))
    commit()
    write("moved", MOVE_ZONE)
    write("grown-a", ADD_ZONE)
    write("grown-b", ADD_ZONE)
    write("rotated", (KEY_SECRET, "a-new-secret-that-must-not-be-shown"))
    write("sealed", (KEY_SECRET, CIPHERTEXT.format("new")))
    write("broken", ("workers:", "wrokers:"))
    write("added")
    Path("fleet/removed.yaml").unlink()

    bare = {"STACKWRIGHT_TOOLS_DIR": tmp_path / "none", "STACKWRIGHT_BACKEND_URL": f"file://{tmp_path}/state"}
    finished = stackwright("preview", "-f", "fleet", "--base", "HEAD", "-o", "json", code=1, **bare)
    report = finished.json()
    stacks = {each["object"]["namespace"]: each for each in report["stacks"]}
    assert {name: sorted({step["op"] for step in each["steps"]}) for name, each in stacks.items()} == {
        "added": ["create"],
        "broken": [],
        "grown-a": ["create"],
        "grown-b": ["create"],
        "moved": ["update"],
        "removed": ["delete"],
        "rotated": [],
        "sealed": [],
    }
    assert (report["mode"], report["unaffected"]) == ("offline", 1)
    assert not any(each["held"] or each["digest"] for each in stacks.values())
    assert stacks["moved"]["steps"][0]["paths"] == ["cidrBlock"]
    assert stacks["rotated"]["changedInputs"] == ["Secret rotated/cloudprovider"]
    assert [name for name, each in stacks.items() if each["error"]] == ["broken"]
    assert "fleet/broken.yaml" in finished.stderr
    assert not any(secret in finished.output for secret in (KEY_SECRET, "must-not-be-shown", "ENC["))
    assert not (tmp_path / "state").exists()

    summary = tmp_path / "summary.md"
    stackwright("comment", "--summary-only", stdin=finished.stdout, GITHUB_STEP_SUMMARY=summary)
    assert "may replace `Switch` `vswitch-z0`" in summary.read_text()
    assert "in `Infrastructure grown-a/network`, `Infrastructure grown-b/network`" in summary.read_text()


@pytest.mark.extended
def test_a_real_change_to_200_stacks_fits_one_comment(stackwright):
    for n in range(200):
        network = Network(f"shoot--project--cluster-{n:03}")
        network.write(Path(f"base/{n}.yaml"), ADD_ZONE)
        network.write(Path(f"head/{n}.yaml"), ("10.60.0.0/19", f"10.60.{n}.0/24" if n else "not-a-cidr"))
    comment = stackwright("preview", "-f", "head", "--base", "base", "-o", "markdown", code=1).stdout
    assert len(comment.encode()) <= GITHUB_COMMENT_LIMIT
    assert "1 stack failed. 796 to delete, 199 to update (199 may replace) in 199 of 200 stacks." in comment
    assert all(f"cluster-{n:03}/network" in comment for n in range(200))
    assert "**delete** `Switch` `vswitch-z1`" in comment
    assert "some of them destructive" not in comment
