"""The engine and the Kubernetes provider, built from their Go modules. Each module's `go.sum` pins every source."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from automation.tools.commands import run
from automation.tools.conda import conda_prefix
from automation.tools.toolchain import Toolchain
from automation.tools.versions import ENGINE_VERSION, KUBERNETES_PROVIDER_VERSION

_MODULES = Path(__file__).parent / "modules"
_PROVIDER_MODULE = "github.com/pulumi/pulumi-kubernetes/provider/v4"


def build_engine(toolchain: Toolchain, target: Path) -> None:
    version = f"github.com/pulumi/pulumi/sdk/v3/go/common/version.Version={ENGINE_VERSION}"
    with _copy_of("engine") as module:
        _build(_go(toolchain), module, "github.com/pulumi/pulumi/pkg/v3/cmd/pulumi", version, target)


def build_kubernetes_provider(toolchain: Toolchain, target: Path) -> None:
    go = _go(toolchain)
    with _copy_of("kubernetes") as module:
        run(go, "mod", "download", _PROVIDER_MODULE, cwd=module)
        source = Path(run(go, "list", "-m", "-f", "{{.Dir}}", _PROVIDER_MODULE, cwd=module))
        shutil.copyfile(source / "cmd/pulumi-resource-kubernetes/schema.json", module / "schema.json")
        _build(go, module, ".", f"{_PROVIDER_MODULE}/pkg/version.Version={KUBERNETES_PROVIDER_VERSION}", target)


def _go(toolchain: Toolchain) -> Path:
    return Path(shutil.which("go") or conda_prefix(toolchain, "go-nocgo=1.26") / "bin/go")


@contextlib.contextmanager
def _copy_of(module: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(shutil.copytree(_MODULES / module, Path(folder) / module))


def _build(go: Path, module: Path, package: str, version: str, target: Path) -> None:
    flags = ["-trimpath", "-buildvcs=false", f"-ldflags=-s -w -X {version}"]
    run(go, "build", *flags, "-o", target, package, cwd=module, CGO_ENABLED="0", GOWORK="off")
