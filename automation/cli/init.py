"""The `init` command: a Pulumi project for the user's own manifests."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from automation.cli import options
from automation.cli.options import Format
from automation.cli.output import note, print_json, print_table, usage_error
from automation.cli.session import Session, require_roots
from stacks.errors import InputError, Problem
from stacks.manifests.collection import DEFAULT_NAMESPACE, Manifests, Root
from stacks.manifests.files import STANDARD_INPUT, read_text
from stacks.manifests.yaml_text import YamlError, dump_value, load_value
from stacks.naming import DEFAULT_ENVIRONMENT, PROJECT

_OWN_FOLDER = ".stackwright"
# Pulumi puts this folder on the import path, where a user's own `stacks` or `components` would hide ours.
_PROGRAM_FOLDER = f"{_OWN_FOLDER}/program"
_ENVIRONMENT_LINK = f"{_OWN_FOLDER}/venv"
_ENTRY = '"""Written by `stackwright init`."""\n\nfrom stacks.program import run\n\nrun()\n'
_OWN_KEYS = ("manifests", "object", "environment", "namespace", "envFile", "ambientCredentials")
_SECRETS_KEYS = ("secretsprovider", "encryptionsalt", "encryptedkey")


def init(
    files: options.Files = None,
    folder: Annotated[Path, typer.Option("--dir", help="The project's folder.")] = Path(),
    env_file: options.EnvFile = None,
    namespace: options.Namespace = None,
    kube_context: options.KubeContext = None,
    environment: options.Environment = DEFAULT_ENVIRONMENT,
    systems: options.Systems = None,
    ambient_credentials: options.AmbientCredentials = False,
    output: options.Output = Format.TEXT,
) -> None:
    """Write `Pulumi.yaml` and one stack config for each root object, for plain `pulumi up`.

    Run it again after adding an object, and once on each machine. It keeps what you have added to the files.
    """
    if any(str(file) == STANDARD_INPUT for file in files or ()):
        raise usage_error("a stack config cannot name standard input", "Save the manifests in a file.")
    project = _read_settings(folder / "Pulumi.yaml")
    if project and project.get("name") != PROJECT:
        raise usage_error(f"{folder / 'Pulumi.yaml'} belongs to another Pulumi project", "Choose a folder with --dir.")
    with Session(kube_context, namespace, environment, systems, ambient_credentials) as session:
        manifests = session.read(files, env_file)
        shared = {
            "manifests": [_relative(file, folder) for file in files or ()],
            "environment": environment,
            "namespace": None if session.default_namespace == DEFAULT_NAMESPACE else session.default_namespace,
            "envFile": env_file and _relative(env_file, folder),
            "ambientCredentials": ambient_credentials or None,
        }
        stacks = {session.stack_of(root): root for root in require_roots(manifests)}
        configs = {
            stack: _stack_config(
                _read_settings(folder / f"Pulumi.{stack}.yaml"),
                {"object": _selector(manifests, root), **shared},
                session.driver.stack_settings(stack) or {},
            )
            for stack, root in stacks.items()
        }
    _write_project(folder, project)
    rows = [{"stack": stack, "object": root.selector, "file": f"Pulumi.{stack}.yaml"} for stack, root in stacks.items()]
    for row in rows:
        (folder / row["file"]).write_text(dump_value(configs[row["stack"]]), encoding="utf-8")
    if output is Format.JSON:
        print_json(rows)
    else:
        print_table(("stack", "object"), ((row["stack"], row["object"]) for row in rows))
        _print_next_steps(session, rows[0]["stack"])


def _relative(path: Path, folder: Path) -> str:
    return os.path.relpath(path.resolve(), folder.resolve())


def _selector(manifests: Manifests, root: Root) -> str:
    if sum(other.selector == root.selector for other in manifests.roots) == 1:
        return root.selector
    return root.selector.replace("/", f".{root.document.ref.group}/", 1)


def _read_settings(path: Path) -> Mapping[str, Any]:
    try:
        settings = load_value(read_text(path, str(path))) if path.exists() else None
    except YamlError as error:
        raise InputError(Problem(message=error.message, file=str(path), line=error.problems[0].line)) from None
    if not isinstance(settings, dict | None):
        raise InputError(Problem(message="is not a Pulumi settings file", file=str(path)))
    return settings or {}


def _stack_config(existing: Mapping[str, Any], own: Mapping[str, Any], secrets: Mapping[str, Any]) -> dict[str, Any]:
    """An existing stack's secrets provider and salt come from its state, since no others can decrypt it."""
    replaced = {f"{PROJECT}:{key}" for key in _OWN_KEYS}
    config = {key: value for key, value in (existing.get("config") or {}).items() if key not in replaced}
    config |= {f"{PROJECT}:{key}": value for key, value in own.items() if value is not None}
    kept = {key: value for key, value in existing.items() if not (secrets and key in _SECRETS_KEYS)}
    return {**secrets, **kept, "config": config}


def _write_project(folder: Path, existing: Mapping[str, Any]) -> None:
    """A `Pulumi.yaml` that is there already stays as it is."""
    if existing and existing.get("main") != _PROGRAM_FOLDER:
        return
    (folder / _PROGRAM_FOLDER).mkdir(parents=True, exist_ok=True)
    (folder / _PROGRAM_FOLDER / "__main__.py").write_text(_ENTRY)
    (folder / _OWN_FOLDER / ".gitignore").write_text("/venv\n__pycache__/\n")
    runtime: dict[str, Any] = {"name": "python"}
    if sys.prefix != sys.base_prefix:
        # A link keeps this machine's path out of the files that are committed.
        link = folder / _ENVIRONMENT_LINK
        if link.exists() and not link.is_symlink():
            raise usage_error(f"{link} should be a link to Stackwright's environment", "Remove it, and run init again.")
        link.unlink(missing_ok=True)
        link.symlink_to(sys.prefix)
        runtime["options"] = {"virtualenv": _ENVIRONMENT_LINK}
    if not existing:
        (folder / "Pulumi.yaml").write_text(dump_value({"name": PROJECT, "runtime": runtime, "main": _PROGRAM_FOLDER}))


def _print_next_steps(session: Session, stack: str) -> None:
    note(f"\nNext: pulumi stack select --create {stack} && pulumi up")
    if os.environ.get("PULUMI_BACKEND_URL") != session.settings.backend_url:
        url = session.settings.backend_url
        shown = url if url.startswith("file://") else "the value of STACKWRIGHT_BACKEND_URL"
        note(f"First set PULUMI_BACKEND_URL to {shown}, or plain pulumi keeps its state elsewhere.")
    if session.kube_context:
        note(f"Plain pulumi uses the current context: kubectl config use-context {session.kube_context}")
