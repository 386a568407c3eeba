"""Shows what several stacks are doing: live on a terminal, and as plain lines in a pipe."""

import sys
import threading
from typing import Self

from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TaskID, TextColumn, TimeElapsedColumn
from rich.table import Column

from automation.cli.output import note
from automation.review.plain import printable


class Display:
    """Any thread may call it. Everything goes to standard error."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._rows: dict[str, TaskID] = {}
        activity = Column(ratio=1, no_wrap=True, overflow="ellipsis")
        self._live = Progress(
            SpinnerColumn(),
            TextColumn("{task.description}", markup=False, style="bold"),
            TextColumn("{task.fields[activity]}", markup=False, table_column=activity),
            TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
            expand=True,
            redirect_stdout=False,
            disable=not sys.stderr.isatty(),
        )

    def __enter__(self) -> Self:
        self._live.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._live.disable:
            self._live.stop()

    def doing(self, subject: str, activity: str) -> None:
        """What a stack is busy with now. Only a terminal shows it."""
        with self._lock:
            if subject not in self._rows:
                self._rows[subject] = self._live.add_task(printable(subject), total=None, activity="")
            self._live.update(self._rows[subject], activity=printable(activity).replace("\n", " "))

    def log(self, subject: str, text: str) -> None:
        """A line that stays."""
        with self._lock:
            note(f"{subject}: {text}")

    def finish(self, subject: str) -> None:
        with self._lock:
            if subject in self._rows:
                self._live.remove_task(self._rows.pop(subject))
