"""Reads the manifests of a revision: the working tree, a git commit or another folder."""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from stacks.errors import InputError, Problem, Remedy, StackwrightError
from stacks.manifests.files import STANDARD_INPUT, decode, read_limited
from stacks.manifests.reader import Reading, add_text, read_paths
from stacks.manifests.variables import read_env_file

RENDERED_NAME = "<rendered>"


@dataclass(frozen=True, kw_only=True)
class Source:
    """Where manifests come from. Relative paths start at `folder`, where the render command runs too."""

    files: Sequence[Path]
    env_file: Path | None = None
    render_command: str | None = None
    folder: Path = Path()
    may_lack_files: bool = False
    """A base revision need not have every path: what it lacks is new."""

    def read(self) -> Reading:
        variables = read_env_file(self.folder / self.env_file) if self.env_file else None
        if self.render_command and (rendered := _render(self.render_command, self.folder)).strip():
            reading = Reading()
            add_text(reading, rendered, RENDERED_NAME, variables)
            return reading
        files = [file for file in self.files if not self.may_lack_files or (self.folder / file).exists()]
        return read_paths(files, variables, relative_to=self.folder)


@contextmanager
def revisions(source: Source, base: str, head: str | None = None) -> Iterator[tuple[Source, Source]]:
    """The base and the head. Each is a path if one of that name exists, and otherwise a git revision."""
    with tempfile.TemporaryDirectory(prefix="stackwright-revisions-") as scratch:
        old = replace(_at(source, base, Path(scratch, "base")), may_lack_files=True)
        if head is not None:
            yield old, _at(source, head, Path(scratch, "head"))
        elif _stands_in(source, Path(base)) and len(source.files) == 1 and source.files[0].is_dir():
            yield old, _in_folder(source, source.files[0]) if source.render_command else source
        else:
            yield old, source


def _at(source: Source, revision: str, scratch: Path) -> Source:
    path = Path(revision)
    if not (revision and path.exists()):
        return _checked_out(source, revision, scratch)
    if not _stands_in(source, path):
        return _moved(source, Path.cwd(), path.absolute(), path.absolute())
    return _in_folder(source, path) if source.render_command and path.is_dir() else replace(source, files=[path])


def _stands_in(source: Source, path: Path) -> bool:
    """Whether a path takes the place of the files. The other case is a copy of the current folder."""
    inner = [file for file in source.files if not file.is_absolute() and ".." not in file.parts]
    return path.exists() and not any((path / file).exists() for file in inner)


def _in_folder(source: Source, folder: Path) -> Source:
    return replace(source, files=[Path()], folder=folder, env_file=source.env_file and source.env_file.absolute())


def _moved(source: Source, top: Path, copy: Path, folder: Path) -> Source:
    """The same source in a copy of `top`. What lies outside `top` is shared by both revisions."""

    def in_copy(path: Path) -> Path:
        resolved = path.absolute().parent.resolve() / path.name if path.name not in ("", "..") else path.resolve()
        if not resolved.is_relative_to(top.resolve()):
            return resolved
        return Path(os.path.relpath(copy / resolved.relative_to(top.resolve()), folder))

    if any(str(file) == STANDARD_INPUT for file in source.files):
        fix = "Use --render-command, or give --base a file."
        raise InputError(Problem(message="standard input has no other revision", fix=fix))
    env_file = source.env_file and in_copy(source.env_file)
    if source.env_file and env_file and not (folder / env_file).exists():
        env_file = source.env_file.absolute()
    return replace(source, files=list(map(in_copy, source.files)), env_file=env_file, folder=folder)


def _checked_out(source: Source, revision: str, copy: Path) -> Source:
    first = source.files[0].absolute() if source.files else Path.cwd()
    start = next(folder for folder in (first, *first.parents) if folder.is_dir())
    top_level = _git(start, "rev-parse", "--show-toplevel")
    tree = top_level and _git(start, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{tree}}")
    if not (top_level and tree):
        fix = "In a shallow clone, fetch it first." if top_level else f"{start} is not in a git repository."
        raise InputError(Problem(message=f"{revision!r} is neither a path nor a git revision", fix=fix))
    top = Path(top_level)
    # An index of our own leaves the user's repository as it is. `git archive` would skip export-ignore paths.
    index = {"GIT_INDEX_FILE": f"{copy}.index"}
    for step in (("read-tree", tree), ("checkout-index", "--all", f"--prefix={copy}/")):
        if _git(top, *step, variables=index) is None:
            raise StackwrightError(f"git could not check out {revision}. Run `git fetch` and try again.")
    folder = copy / Path.cwd().relative_to(top) if Path.cwd().is_relative_to(top) else copy
    folder.mkdir(parents=True, exist_ok=True)
    return _moved(source, top, copy, folder)


def _git(folder: Path, *arguments: str, variables: Mapping[str, str] | None = None) -> str | None:
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=folder, env={**os.environ, **(variables or {})}, capture_output=True, check=False
        )
    except FileNotFoundError:
        message = "git is not installed. Install it, or compare with a folder."
        raise StackwrightError(message, remedy=Remedy.PERSON, code="ToolMissing") from None
    return os.fsdecode(done.stdout).removesuffix("\n") if done.returncode == 0 else None


def _render(command: str, folder: Path) -> str:
    # Its standard error may quote a secret, so it goes to the log and never into a report.
    with subprocess.Popen(command, shell=True, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        output = read_limited(process.stdout, RENDERED_NAME)
    if process.returncode:
        message = f"the render command exited with {process.returncode}"
        raise InputError(Problem(message=message, fix="Its own message is in the log."), code="RenderFailed")
    return decode(output, RENDERED_NAME)
