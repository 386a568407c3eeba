"""Keeps one comment up to date with the latest report."""

import enum
from pathlib import Path
from urllib.parse import quote

from automation.review.forge_client import ForgeError
from automation.review.forges import Thread
from automation.review.markdown import to_markdown
from automation.review.report import Report

_MOST_ATTEMPTS = 4
_JOB_SUMMARY_LIMIT = 2**20


class Posted(enum.StrEnum):
    CREATED = "created"
    UPDATED = "updated"
    UNCHANGED = "unchanged"
    SKIPPED = "skipped"  # nothing changes, and there is no earlier comment to correct


def marker(key: str) -> str:
    # Users' scripts and later releases find the comment by this text, so it never changes.
    return f"<!-- stackwright-preview:{quote(key, safe='').replace('--', '%2D%2D')} -->"


def post(thread: Thread, report: Report, *, key: str, author: str | None = None) -> Posted:
    """`key` tells apart the comments of several previews on one request."""
    author = author or thread.own_login()
    limit = thread.limit
    for _ in range(_MOST_ATTEMPTS - 1):
        try:
            return _post_once(thread, report, marker(key), author, limit)
        except ForgeError as error:
            if error.status in (400, 413, 422) and (error.status == 413 or "too long" in error.message):
                limit = min(limit, len(to_markdown(report, limit).encode())) // 2
            elif not (error.may_have_posted or error.status == 404):
                raise
            # Each attempt looks for the comment afresh: it may have been deleted, or posted with its reply lost.
    return _post_once(thread, report, marker(key), author, limit)


def write_job_summary(path: Path, report: Report) -> None:
    with path.open("a", encoding="utf-8") as summary:
        summary.write(to_markdown(report, _JOB_SUMMARY_LIMIT - summary.tell()))


def _post_once(thread: Thread, report: Report, mark: str, author: str, limit: int) -> Posted:
    body = f"{mark}\n{to_markdown(report, limit - len(mark) - 1)}".rstrip()
    ours = (c for c in thread.comments() if c.author.casefold() == author.casefold() and c.body.startswith(mark))
    existing = next(ours, None)
    if existing is None:
        if not (report.changes or report.failed):
            return Posted.SKIPPED
        thread.create(body)
        return Posted.CREATED
    if existing.body.replace("\r\n", "\n").rstrip() == body:
        return Posted.UNCHANGED
    thread.update(existing, body)
    return Posted.UPDATED
