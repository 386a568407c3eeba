"""The `comment` command."""

import enum
import json
import os
from pathlib import Path
from typing import Annotated

import httpx
import typer

from automation.cli import options
from automation.cli.options import Format
from automation.cli.output import note, print_json, say, usage_error
from automation.review.forge_client import ForgeClient
from automation.review.forges import GitHubThread, GitLabThread
from automation.review.posting import Posted, post, write_job_summary
from automation.review.saved import from_json
from stacks.manifests.files import STANDARD_INPUT, read_text
from stacks.manifests.reader import STANDARD_INPUT_NAME
from stacks.naming import DEFAULT_ENVIRONMENT

_TIMEOUT_SECONDS = 30
_SAID = {
    Posted.CREATED: "Posted the comment.",
    Posted.UPDATED: "Updated the comment.",
    Posted.UNCHANGED: "The comment is up to date.",
    Posted.SKIPPED: "Nothing changes, so no comment was posted.",
}


class Forge(enum.StrEnum):
    GITHUB = "github"
    GITLAB = "gitlab"


# What each forge's CI sets, best first.
_CI_VARIABLES = {
    Forge.GITHUB: {
        "token": ("GITHUB_TOKEN", "GH_TOKEN"),
        "--api-url": ("GITHUB_API_URL",),
        "--repository": ("GITHUB_REPOSITORY",),
    },
    Forge.GITLAB: {
        "token": ("GITLAB_TOKEN",),
        "--api-url": ("CI_API_V4_URL",),
        "--repository": ("CI_MERGE_REQUEST_PROJECT_ID", "CI_PROJECT_ID"),
    },
}


def comment(
    file: Annotated[
        Path, typer.Argument(readable=False, help="The output of `preview -o json`, or `-` for standard input.")
    ] = Path(STANDARD_INPUT),
    forge: Annotated[
        Forge | None, typer.Option(envvar="STACKWRIGHT_FORGE", help="Default: `gitlab` in GitLab CI, else `github`.")
    ] = None,
    repository: Annotated[
        str | None,
        typer.Option(envvar="STACKWRIGHT_REPOSITORY", help="`owner/name`, or a GitLab project's id or path."),
    ] = None,
    number: Annotated[
        int | None, typer.Option(envvar="STACKWRIGHT_NUMBER", min=1, help="Of the pull or merge request.")
    ] = None,
    api_url: Annotated[str | None, typer.Option(envvar="STACKWRIGHT_API_URL", help="The forge's API.")] = None,
    author: Annotated[
        str | None,
        typer.Option(envvar="STACKWRIGHT_COMMENT_AUTHOR", help="The token's login, if it is a GitHub App's."),
    ] = None,
    key: Annotated[
        str,
        typer.Option(
            envvar=["STACKWRIGHT_COMMENT_KEY", "STACKWRIGHT_ENVIRONMENT"],
            help="Each key has a comment of its own on a request.",
        ),
    ] = DEFAULT_ENVIRONMENT,
    summary_only: Annotated[
        bool,
        typer.Option("--summary-only", envvar="STACKWRIGHT_SUMMARY_ONLY", help="Write GitHub's job summary alone."),
    ] = False,
    output: options.Output = Format.TEXT,
) -> None:
    """Post a saved preview as one comment, which later runs update, and as GitHub's job summary.

    The token comes from `GITHUB_TOKEN` or `GITLAB_TOKEN`. In CI, the rest comes from the job's own variables.
    """
    name = STANDARD_INPUT_NAME if str(file) == STANDARD_INPUT else str(file)
    report = from_json(read_text(file, name), name)
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        write_job_summary(Path(summary), report)
    if summary_only:
        if not summary:
            raise usage_error("there is no job summary to write, since GITHUB_STEP_SUMMARY is not set")
        return
    forge = forge or (Forge.GITLAB if _first_set("GITLAB_CI", "CI_API_V4_URL") else Forge.GITHUB)
    repository = repository or _from_ci(forge, "--repository")
    number = number or _request_number(forge)
    thread_type = GitHubThread if forge is Forge.GITHUB else GitLabThread
    with _http_client(api_url or _from_ci(forge, "--api-url"), _from_ci(forge, "token")) as http:
        client = ForgeClient(name=thread_type.name, http=http, hints=thread_type.hints, on_wait=note)
        posted = post(thread_type(client, repository, number), report, key=key, author=author)
    if output is Format.JSON:
        print_json({"comment": posted.value})
    else:
        say(_SAID[posted])


def _http_client(api_url: str, token: str) -> httpx.Client:
    if not api_url.startswith(("https://", "http://")):
        raise usage_error("--api-url must start with https://")
    if not (token.isascii() and token.isprintable()):
        raise usage_error("the token holds characters that no token has")
    headers = {"Authorization": f"Bearer {token}", "Accept": "application/json", "User-Agent": "stackwright"}
    return httpx.Client(base_url=api_url, headers=headers, timeout=_TIMEOUT_SECONDS)


def _first_set(*names: str) -> str | None:
    return next(filter(None, (os.environ.get(name, "").strip() for name in names)), None)


def _from_ci(forge: Forge, setting: str) -> str:
    names = _CI_VARIABLES[forge][setting]
    if value := _first_set(*names):
        return value
    option = f", or give {setting}" if setting.startswith("--") else ""
    raise usage_error(f"the {setting.removeprefix('--')} is not known", f"Set {names[0]}{option}.")


def _request_number(forge: Forge) -> int:
    try:
        if forge is Forge.GITLAB:
            return int(os.environ["CI_MERGE_REQUEST_IID"])
        return int(json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())["pull_request"]["number"])
    except (OSError, LookupError, TypeError, ValueError):
        raise usage_error("this job belongs to no pull or merge request", "Give --number.") from None
