"""Runs real commands, as a user would."""

import json
import os
import subprocess
import sysconfig
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.support.waiting import eventually

STACKWRIGHT = Path(sysconfig.get_path("scripts")) / "stackwright"

_COMMAND_SECONDS = 500


@dataclass(frozen=True)
class Finished:
    code: int
    stdout: str
    stderr: str

    @property
    def output(self):
        return self.stdout + self.stderr

    def json(self):
        return json.loads(self.stdout)


class Command:
    """A program that runs with the test's variables. Keyword arguments in capitals add to them."""

    def __init__(self, program, directory):
        self._program = program
        self._directory = directory
        self._started = []

    def __call__(self, *arguments, code=0, stdin="", cwd=None, **variables):
        """Runs to the end and asserts the exit code, unless `code` is None."""
        with subprocess.Popen(
            self._command(arguments),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            cwd=cwd or self._directory,
            env=_variables(variables),
        ) as process:
            try:
                stdout, stderr = process.communicate(stdin, _COMMAND_SECONDS)
            except BaseException:
                kill_tree(process.pid)
                raise
        finished = Finished(process.returncode, stdout, stderr)
        assert code in (None, finished.code), f"{process.args} exited with {finished.code}:\n{finished.output}"
        return finished

    def start(self, *arguments, cwd=None, **variables):
        """Runs in the background until the test ends."""
        log = self._directory / f"{Path(self._program).name}-{len(self._started)}.log"
        self._started.append(Background(self._command(arguments), cwd or self._directory, variables, log))
        return self._started[-1]

    def close(self):
        for background in self._started:
            background.kill()
            # pytest shows this only for a test that failed.
            print(f"--- {' '.join(background.command)}\n{background.log()[-20000:]}")

    def _command(self, arguments):
        return [str(part) for part in (self._program, *arguments)]


class Background:
    """A running command. Both of its output streams go to one log, which a restart continues."""

    def __init__(self, command, cwd, variables, log):
        self.command = command
        self._cwd = cwd
        self._variables = _variables(variables)
        self._log = log
        self.start()

    def start(self):
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd=self._cwd, env=self._variables
            )

    @property
    def pid(self):
        return self._process.pid

    @property
    def running(self):
        return self._process.poll() is None

    def children(self):
        return psutil.Process(self.pid).children(recursive=True)

    def log(self):
        return self._log.read_text(errors="replace")

    def eventually(self, check, **options):
        """Like `eventually`, but gives up as soon as the command exits."""

        def check_while_running():
            running = self.running
            if not (result := check()) and not running:
                raise RuntimeError(f"{self.command} exited with {self._process.returncode}:\n{self.log()[-5000:]}")
            return result

        return eventually(check_while_running, **options)

    def wait(self):
        """The exit code."""
        return self._process.wait(_COMMAND_SECONDS)

    def stop(self):
        """Sends SIGTERM, and returns the exit code."""
        self._process.terminate()
        return self.wait()

    def kill(self):
        """Sends SIGKILL to the command and all its children."""
        if self.running:
            kill_tree(self.pid)
        self.wait()


def kill_tree(pid):
    """Stops the whole tree before killing it, so that no process sees another die and cleans up."""
    stopped = set()
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        while fresh := {root, *root.children(recursive=True)} - stopped:
            for process in fresh:
                with suppress(psutil.NoSuchProcess):
                    process.suspend()
            stopped |= fresh
    for process in stopped:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    eventually(lambda: not any(map(is_alive, stopped)), every=0.02)


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _variables(added):
    """A value of None removes the variable."""
    return {name: str(value) for name, value in {**os.environ, **added}.items() if value is not None}
