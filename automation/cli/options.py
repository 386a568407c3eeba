"""The options that several commands share. Each is also a `STACKWRIGHT_*` variable."""

import enum
import re
from pathlib import Path
from typing import Annotated

import typer

_DURATION = re.compile(r"(?:(\d+)h)?(?:(\d+)m)?(?:(\d+(?:\.\d+)?)s?)?")


def seconds(duration: str | float) -> float:
    """Reads a duration as kubectl writes it. A bare number is seconds."""
    match = _DURATION.fullmatch(str(duration))
    if not (match and match.group()):
        raise typer.BadParameter("write a duration such as 90s, 10m or 1h30m")
    return sum(float(number or 0) * unit for number, unit in zip(match.groups(), (3600, 60, 1), strict=True))


class Format(enum.StrEnum):
    TEXT = "text"
    JSON = "json"


Files = Annotated[
    list[Path] | None,
    typer.Option(
        "--filename",
        "-f",
        envvar="STACKWRIGHT_FILENAME",
        metavar="PATH",
        readable=False,
        help="A manifest file, a folder of them, or `-` for standard input. Repeatable.",
    ),
]
EnvFile = Annotated[
    Path | None,
    typer.Option(envvar="STACKWRIGHT_ENV_FILE", help="Fill `${VARIABLES}` from this file of NAME=value lines."),
]
Namespace = Annotated[
    str | None,
    typer.Option(
        "--namespace",
        "-n",
        envvar="STACKWRIGHT_NAMESPACE",
        help="For objects that name no namespace. Default: the context's.",
    ),
]
KubeContext = Annotated[
    str | None, typer.Option("--context", envvar="STACKWRIGHT_KUBE_CONTEXT", help="The kubeconfig context.")
]
Environment = Annotated[
    str,
    typer.Option(envvar="STACKWRIGHT_ENVIRONMENT", help="Part of every stack's name. Use one for each cluster."),
]
Systems = Annotated[
    str | None,
    typer.Option(envvar="STACKWRIGHT_SYSTEMS", help="Comma-separated names of the systems to use. Default: all."),
]
AmbientCredentials = Annotated[
    bool,
    typer.Option(
        "--ambient-credentials",
        envvar="STACKWRIGHT_AMBIENT_CREDENTIALS",
        help="Use your own cloud login or CI identity instead of the manifest's Secret.",
    ),
]
Approvals = Annotated[
    list[str] | None,
    typer.Option("--approve", envvar="STACKWRIGHT_APPROVE", metavar="DIGEST", help="Approve a held plan. Repeatable."),
]
ExpectNoChanges = Annotated[
    bool,
    typer.Option(
        "--expect-no-changes", envvar="STACKWRIGHT_EXPECT_NO_CHANGES", help="Exit with 4 if anything would change."
    ),
]
HoldDeletions = Annotated[
    bool,
    typer.Option(
        "--hold-deletions", envvar="STACKWRIGHT_HOLD_DELETIONS", help="Destroying a stack needs approval too."
    ),
]
Yes = Annotated[bool, typer.Option("--yes", "-y", envvar="STACKWRIGHT_YES", help="Do not ask for confirmation.")]
Output = Annotated[Format, typer.Option("--output", "-o", envvar="STACKWRIGHT_OUTPUT", help="The output format.")]
Stack = Annotated[str, typer.Argument(metavar="STACK", help="A stack's name, as `stackwright list` shows it.")]
