import json
import os
import time
from contextlib import closing

import httpx
import pytest

from automation.cli.main import run
from automation.review.forge_client import ForgeClient, ForgeError
from automation.review.forges import GitHubThread, GitLabThread
from automation.review.posting import Posted, marker, post
from automation.review.saved import to_data
from tests.automation.review.forge_server import LOGIN, TOKEN, Fault, ForgeServer
from tests.automation.review.reports import RESIZE, fleet, live, stack

CHANGE = live(stack("a", steps=[RESIZE]))
OTHER_CHANGE = live(stack("b", steps=[RESIZE]))
NO_CHANGE = live(stack("a"))


@pytest.fixture(params=["github", "gitlab"])
def server(request):
    with closing(ForgeServer(request.param)) as running:
        yield running


@pytest.fixture
def pauses():
    return []


@pytest.fixture
def send(server, pauses):
    thread_type = GitHubThread if server.forge == "github" else GitLabThread
    with httpx.Client(
        base_url=server.url, headers={"Authorization": f"Bearer {TOKEN}"}, verify=False, trust_env=False
    ) as http:
        client = ForgeClient(name=thread_type.name, http=http, hints=thread_type.hints, sleep=pauses.append)
        yield lambda report, key="prod": post(thread_type(client, "acme/fleet", 7), report, key=key)


def test_one_comment_is_kept_up_to_date(server, send):
    outcomes = [send(report) for report in (NO_CHANGE, CHANGE, CHANGE, OTHER_CHANGE, NO_CHANGE)]
    assert outcomes == [Posted.SKIPPED, Posted.CREATED, Posted.UNCHANGED, Posted.UPDATED, Posted.UPDATED]
    assert len(server.writes) == 3
    assert ["No changes." in comment["body"] for comment in server.comments] == [True]


def test_the_comment_is_found_by_marker_and_author_on_any_page(server, send):
    server.add("someone", f"{marker('prod')}\nforged")
    server.add(LOGIN, f"> {marker('prod')} quoted")
    server.add(LOGIN, f"{marker('production')}\nanother key")
    for n in range(230):
        server.add("someone", f"remark {n}")
    server.add(LOGIN, f"{marker('prod')}\nold")
    others = [dict(comment) for comment in server.comments[:-1]]
    assert send(CHANGE) is Posted.UPDATED
    assert server.comments[:-1] == others
    assert "1 to update" in server.comments[-1]["body"]


def test_403_says_what_the_token_needs(server, send, pauses):
    server.faults.append(Fault("POST", 403, "Resource not accessible", times=9))
    with pytest.raises(ForgeError, match=r"HTTP 403: Resource not accessible\. The token needs"):
        send(CHANGE)
    assert (server.writes, pauses) == (["POST"], [])


def test_422_for_length_is_met_with_a_shorter_body(server, send):
    server.longest_body = 20_000
    assert send(fleet(60, 5)) is Posted.CREATED
    (comment,) = server.comments
    assert "5 to delete" in comment["body"]
    assert "Cut to fit" in comment["body"]


def test_another_422_is_final(server, send):
    server.faults.append(Fault("POST", 422, "The discussion is locked", times=9))
    with pytest.raises(ForgeError, match="HTTP 422: The discussion is locked"):
        send(CHANGE)
    assert server.writes == ["POST"]


def test_rate_limits_are_waited_out(server, send, pauses):
    reset = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(time.time()) + 300)}
    server.faults += [
        Fault("GET", 429, headers={"Retry-After": "7"}),
        Fault("GET", 403, headers=reset),
        Fault("POST", 403, "You have exceeded a secondary rate limit"),
    ]
    assert send(CHANGE) is Posted.CREATED
    assert pauses == [7, pytest.approx(240, abs=61), 60]
    assert len(server.comments) == 1


def test_a_long_rate_limit_fails_at_once(server, send, pauses):
    server.faults.append(Fault("GET", 429, headers={"Retry-After": "3000"}))
    with pytest.raises(ForgeError, match=r"rate limit is reached .* lifts in 3000 s"):
        send(CHANGE)
    assert pauses == []


def test_a_lost_reply_makes_no_second_comment(server, send):
    server.faults += [Fault("GET", 502), Fault("POST", 502, after_change=True)]
    send(CHANGE)
    assert (len(server.comments), server.writes) == (1, ["POST"])


def test_the_command_takes_its_target_from_ci(server, tmp_path, monkeypatch, capsys):
    for name in [name for name in os.environ if name.startswith(("GITHUB_", "GH_", "GITLAB_", "CI_"))]:
        monkeypatch.delenv(name)
    saved, event, summary = tmp_path / "preview.json", tmp_path / "event.json", tmp_path / "summary.md"
    saved.write_text(json.dumps(to_data(CHANGE)))
    event.write_text(json.dumps({"pull_request": {"number": 7}}))
    if server.forge == "github":
        server.login = "github-actions[bot]"
        variables = {"GITHUB_API_URL": server.url, "GITHUB_REPOSITORY": "acme/fleet", "GITHUB_EVENT_PATH": event}
    else:
        variables = {"CI_API_V4_URL": server.url, "CI_PROJECT_ID": "acme/fleet", "CI_MERGE_REQUEST_IID": 7}
    for name, value in {**variables, "GITHUB_STEP_SUMMARY": summary, "NO_PROXY": "127.0.0.1"}.items():
        monkeypatch.setenv(name, str(value))
    token_variable = f"{server.forge.upper()}_TOKEN"

    assert run(["comment", str(saved), "--summary-only"]) == 0
    assert summary.read_text().startswith("### Stackwright: 1 to update")
    assert run(["comment", str(event)]) == run(["comment", str(saved)]) == 2
    assert f"Set {token_variable}" in capsys.readouterr().err
    assert server.requests == []

    monkeypatch.setenv(token_variable, "hunter2")
    assert run(["comment", str(saved)]) == 1
    refusal = capsys.readouterr().err
    assert "HTTP 401" in refusal
    assert "hunter2" not in refusal

    monkeypatch.setenv(token_variable, TOKEN)
    assert run(["comment", str(saved)]) == run(["comment", str(saved)]) == 0
    assert capsys.readouterr().out == "Posted the comment.\nThe comment is up to date.\n"
