"""One run of the engine through the Automation API, in a worker."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from pulumi import automation as auto
from pulumi.automation.errors import create_command_error
from semver import VersionInfo

from automation.driver.events import EventLog
from automation.driver.jobs import EngineReport, EngineRun, Message, Operation
from automation.driver.worker import Channel
from automation.tools.versions import ENGINE_VERSION
from stacks.errors import StackwrightError


def run_engine(job: EngineRun, channel: Channel) -> EngineReport:
    command = _Command(job, channel)
    stack = _Stack.select(job.stack, _Workspace(work_dir=str(job.folder), pulumi_command=command))
    log = EventLog(lambda progress: channel.send(Message.PROGRESS, progress))
    options: dict[str, Any] = {"parallel": job.parallel, "on_event": log.add, "color": "never"}
    if job.program:
        # Without the program, a refresh or a destroy would use the credentials that state remembers.
        options |= {"program": job.program.run, "run_program": job.refresh or job.operation is Operation.DESTROY}
    if job.operation is not Operation.DESTROY:
        options |= {"refresh": job.refresh or None, "exclude": list(job.exclude) or None}
    try:
        getattr(stack, job.operation)(**options)
    except auto.CommandError:
        if channel.interrupted.is_set():
            raise StackwrightError("The run was interrupted.", code="Interrupted") from None
        return replace(log.report(), error_output=command.error_output)
    if job.operation is Operation.PREVIEW:
        log.check_complete()
    return log.report()


class _Command(auto.PulumiCommand):
    """Adds what the SDK lacks: `--ignore-protect`, an interrupt, and no `pulumi version` before each run."""

    def __init__(self, job: EngineRun, channel: Channel) -> None:
        self.command = str(job.binary)
        self.version = VersionInfo.parse(ENGINE_VERSION)
        self.error_output = ""
        self._flags = ["--non-interactive", *(["--ignore-protect"] if job.ignore_protect else [])]
        # A preview stores nothing, yet would serialise the state at each step. Any other run needs its checkpoints.
        self._variables = {"PULUMI_SKIP_CHECKPOINTS": "true"} if job.operation is Operation.PREVIEW else {}
        self._channel = channel

    def run(self, args: list[str], cwd: str, additional_env: Mapping[str, str], *_: Any, **__: Any) -> Any:
        if self._channel.interrupted.is_set():
            raise create_command_error(auto.CommandResult("", "", 1))
        with subprocess.Popen(
            [self.command, *args, *self._flags],
            cwd=cwd,
            env={**os.environ, **additional_env, **self._variables, "PULUMI_AUTOMATION_API": "true"},
            stdin=subprocess.DEVNULL,
            # The events say all that the display does.
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        ) as process:
            self._channel.on_interrupt = lambda: _interrupt(process)
            self.error_output = process.communicate()[1]
        result = auto.CommandResult("", self.error_output, process.returncode)
        if process.returncode:
            raise create_command_error(result)
        return result


def _interrupt(process: subprocess.Popen[str]) -> None:
    with contextlib.suppress(ProcessLookupError):
        process.send_signal(signal.SIGINT)


class _Workspace(auto.LocalWorkspace):
    def select_stack(self, stack_name: str) -> None:
        """Every command names its stack, so selecting it would only cost a process."""


class _Stack(auto.Stack):
    """Leaves out the three commands that follow each run. They cost more than the run, and print secrets."""

    @classmethod
    def select(cls, stack_name: str, workspace: auto.Workspace) -> "_Stack":
        return cls(stack_name, workspace, auto._stack.StackInitMode.SELECT)

    def outputs(self) -> auto.OutputMap:
        return {}

    def info(self, show_secrets: bool | None = None) -> auto.UpdateSummary:
        return auto.UpdateSummary("update", datetime.now(UTC), "", {}, {}, "succeeded")
