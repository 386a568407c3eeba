"""The commands that need no cluster, cloud, state or binary: `validate` and `render`."""

import enum
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Annotated, Any

import typer

from automation.cli import options
from automation.cli.checks import check_each, print_warnings, raise_problems, warnings_of
from automation.cli.options import Format
from automation.cli.output import ExitCode, print_error, print_json, print_table, print_warning, say
from automation.cli.session import Session, require_roots
from automation.driver.results import Rendering, Resource
from automation.review.plain import counted, printable
from stacks.errors import InputError, Problem, StackwrightError
from stacks.manifests.collection import Root
from stacks.manifests.document import ObjectRef
from stacks.manifests.lookup import RecordingLookup
from stacks.manifests.yaml_text import dump_documents
from stacks.naming import DEFAULT_ENVIRONMENT
from stacks.passes import make_plan
from stacks.system import Context, Mode


class RenderFormat(enum.StrEnum):
    TEXT = "text"
    JSON = "json"
    YAML = "yaml"


def validate(
    files: options.Files = None,
    env_file: options.EnvFile = None,
    namespace: options.Namespace = None,
    kube_context: options.KubeContext = None,
    environment: options.Environment = DEFAULT_ENVIRONMENT,
    systems: options.Systems = None,
    ambient_credentials: options.AmbientCredentials = False,
    output: options.Output = Format.TEXT,
) -> None:
    """Check manifests offline, and list every problem with its file, line, field and fix."""
    session = Session(kube_context, namespace, environment, systems, ambient_credentials)
    manifests = session.read(files, env_file)
    asked: set[ObjectRef] = set()
    contexts: list[Context] = []

    def check(root: Root) -> dict[str, str]:
        context = session.context(manifests, root, Mode.OFFLINE)
        contexts.append(context)
        try:
            make_plan(root.system, replace(context, lookup=RecordingLookup(context.lookup, asked)))
        except InputError:
            raise
        except StackwrightError as error:
            raise InputError(root.document.problem((), error.message)) from None
        return {"stack": context.stack, "system": root.system.name, "object": root.selector}

    stacks, root_problems = check_each(manifests.roots, check)
    problems = list(dict.fromkeys([*manifests.problems, *root_problems]))
    warnings = warnings_of(contexts)
    if not manifests.roots and not problems:
        warnings.append(Problem(message="the manifests hold nothing that becomes a stack"))
    unrelated = Counter(document.kind for document in manifests.unlisted if document.ref not in asked)
    unrelated += Counter({"not Kubernetes": manifests.foreign})
    if output is Format.JSON:
        found = {"problems": list(map(asdict, problems)), "warnings": list(map(asdict, warnings))}
        print_json({"valid": not problems, "stacks": stacks, **found, "unrelated": unrelated})
    else:
        for warning in warnings:
            print_warning(warning)
        for problem in problems:
            print_error(problem)
        say(_validation_summary(len(stacks), len(problems), unrelated))
    raise typer.Exit(ExitCode.BAD_INPUT if problems else ExitCode.DONE)


def _validation_summary(stacks: int, problems: int, unrelated: Counter[str]) -> str:
    summary = f"{counted(problems, 'problem')}." if problems else f"Valid: {counted(stacks, 'stack')}."
    if unrelated:
        kinds = ", ".join(f"{number} {printable(kind)}" for kind, number in unrelated.most_common())
        summary += f" Passed over {counted(unrelated.total(), 'unrelated document')}: {kinds}."
    return summary


def render(
    files: options.Files = None,
    env_file: options.EnvFile = None,
    namespace: options.Namespace = None,
    kube_context: options.KubeContext = None,
    environment: options.Environment = DEFAULT_ENVIRONMENT,
    systems: options.Systems = None,
    ambient_credentials: options.AmbientCredentials = False,
    output: Annotated[
        RenderFormat,
        typer.Option("--output", "-o", envvar="STACKWRIGHT_OUTPUT", help="`yaml` prints the Kubernetes objects alone."),
    ] = RenderFormat.TEXT,
) -> None:
    """Run each stack's program offline, and show the resources that it declares. Secrets are masked."""
    with Session(kube_context, namespace, environment, systems, ambient_credentials) as session:
        manifests = session.read(files, env_file)
        driver = session.driver

        def render_root(root: Root) -> Rendering:
            return driver.render(root.system, session.context(manifests, root, Mode.OFFLINE))

        renderings, problems = check_each(manifests.roots, render_root, threads=session.settings.workers)
    raise_problems(manifests.problems, problems)
    require_roots(manifests)
    print_warnings(rendering.plan.context for rendering in renderings)
    resources = [(rendering.stack, resource) for rendering in renderings for resource in rendering.resources]
    if output is RenderFormat.JSON:
        print_json([{"stack": s, "type": r.type, "name": r.name, "inputs": r.inputs} for s, r in resources])
    elif output is RenderFormat.YAML:
        objects = [_as_manifest(resource) for _, resource in resources if resource.type.startswith("kubernetes:")]
        if others := len(resources) - len(objects):
            print_warning(f"left out {counted(others, 'cloud resource')}. Use -o json to see them.")
        say(dump_documents(objects))
    else:
        print_table(("stack", "type", "name"), ((stack, each.type, each.name) for stack, each in resources))


def _as_manifest(resource: Resource) -> Mapping[str, Any]:
    """The object without the annotations that only direct the Kubernetes provider."""
    metadata = dict(resource.inputs.get("metadata") or {})
    annotations = metadata.pop("annotations", None) or {}
    if kept := {key: value for key, value in annotations.items() if not key.startswith("pulumi.com/")}:
        metadata["annotations"] = kept
    leading = {key: resource.inputs.get(key) for key in ("apiVersion", "kind")}
    rest = {key: value for key, value in resource.inputs.items() if key != "metadata" and value is not None}
    return {**leading, "metadata": metadata, **rest}
