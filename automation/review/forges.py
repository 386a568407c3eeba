"""The comments of one GitHub pull request or GitLab merge request."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar
from urllib.parse import quote

from automation.review.forge_client import ForgeClient, ForgeError
from automation.review.markdown import GITHUB_COMMENT_LIMIT
from stacks.errors import Remedy


@dataclass(frozen=True)
class Comment:
    id: int
    author: str
    body: str


class Thread(ABC):
    name: ClassVar[str]
    limit: ClassVar[int]
    hints: ClassVar[Mapping[int, str]]

    def __init__(self, client: ForgeClient, repository: str, number: int) -> None:
        self.client = client
        self._repository = repository
        self._number = number

    @abstractmethod
    def own_login(self) -> str: ...

    @abstractmethod
    def comments(self) -> Iterator[Comment]: ...

    @abstractmethod
    def create(self, body: str) -> None: ...

    @abstractmethod
    def update(self, comment: Comment, body: str) -> None: ...

    def _user(self) -> Mapping[str, Any]:
        user: Mapping[str, Any] = self.client.read(self.client.call("GET", "user"), dict)
        return user


class GitHubThread(Thread):
    name = "GitHub"
    limit = GITHUB_COMMENT_LIMIT
    hints: ClassVar[Mapping[int, str]] = {
        401: "Check GITHUB_TOKEN.",
        403: "The token needs `pull-requests: write`. For a fork, post from a `workflow_run` job.",
        404: "Check the repository, the number, and that the token may see them.",
    }

    def own_login(self) -> str:
        try:
            return str(self._user().get("login"))
        except ForgeError as error:
            # A workflow's token belongs to an app, and may not ask who it is.
            if error.status == 403 and error.remedy is Remedy.PERSON:
                return "github-actions[bot]"
            raise

    def comments(self) -> Iterator[Comment]:
        for item in self.client.pages(f"{self._issues}/{self._number}/comments"):
            yield Comment(item["id"], (item.get("user") or {}).get("login", ""), item.get("body") or "")

    def create(self, body: str) -> None:
        self.client.call("POST", f"{self._issues}/{self._number}/comments", {"body": body})

    def update(self, comment: Comment, body: str) -> None:
        self.client.call("PATCH", f"{self._issues}/comments/{comment.id}", {"body": body})

    @property
    def _issues(self) -> str:
        return f"repos/{quote(self._repository)}/issues"


class GitLabThread(Thread):
    name = "GitLab"
    limit = 1_000_000
    hints: ClassVar[Mapping[int, str]] = {
        401: "Set GITLAB_TOKEN to an access token with the `api` scope. CI_JOB_TOKEN cannot write notes.",
        403: "The token needs the `api` scope and at least the Reporter role.",
        404: "Check the project, the number, and that the token may see them.",
    }

    def own_login(self) -> str:
        return str(self._user().get("username"))

    def comments(self) -> Iterator[Comment]:
        for item in self.client.pages(self._notes):
            yield Comment(item["id"], (item.get("author") or {}).get("username", ""), item.get("body") or "")

    def create(self, body: str) -> None:
        self.client.call("POST", self._notes, {"body": body})

    def update(self, comment: Comment, body: str) -> None:
        self.client.call("PUT", f"{self._notes}/{comment.id}", {"body": body})

    @property
    def _notes(self) -> str:
        return f"projects/{quote(self._repository, safe='')}/merge_requests/{self._number}/notes"
