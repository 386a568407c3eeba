"""The engine as Pulumi publishes it."""

import hashlib
import platform
import re
import shutil
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import IO

import httpx

from automation.tools.commands import InstallError, run
from automation.tools.versions import ENGINE_VERSION

ENGINE_FILES = ("pulumi", "pulumi-language-python", "pulumi-language-python-exec")
RELEASES_URL = "https://github.com/pulumi/pulumi/releases/download"

_ARCHITECTURES = {"x86_64": "x64", "amd64": "x64", "aarch64": "arm64"}


def this_platform() -> str:
    machine = platform.machine().lower()
    return f"{platform.system().lower()}-{_ARCHITECTURES.get(machine, machine)}"


def engine_on_path() -> Path | None:
    """The folder of a `pulumi` that is at least the pinned release, of the same major version, and can run Python."""
    found = shutil.which("pulumi")
    if found is None:
        return None
    folder = Path(found).resolve().parent
    try:
        version = _numbers(run(found, "version", PULUMI_SKIP_UPDATE_CHECK="true"))
    except InstallError:
        return None
    pinned = _numbers(ENGINE_VERSION)
    suitable = version[:1] == pinned[:1] and version >= pinned
    return folder if suitable and all((folder / name).exists() for name in ENGINE_FILES) else None


def download_engine(url: str, checksum: str, folder: Path, report: Callable[[str], None]) -> None:
    with tempfile.TemporaryFile() as archive:
        if (actual := _download(url, archive, report)) != checksum:
            raise ChecksumError(f"{url} has SHA-256 {actual}, not the pinned {checksum}. Nothing was installed.")
        archive.seek(0)
        with tarfile.open(fileobj=archive) as content:
            for member in content:
                name = PurePosixPath(member.name).name
                if name in ENGINE_FILES and (source := content.extractfile(member)):
                    with (folder / name).open("wb") as target:
                        shutil.copyfileobj(source, target)
                    (folder / name).chmod(0o755)


class ChecksumError(InstallError):
    """Unlike a server that is out of reach, this is no reason to try another way quietly."""


def _download(url: str, target: IO[bytes], report: Callable[[str], None]) -> str:
    digest = hashlib.sha256()
    try:
        with httpx.stream("GET", url, follow_redirects=True, timeout=30) as response:
            response.raise_for_status()
            size, reported = int(response.headers.get("content-length", 0)), 0
            for chunk in response.iter_bytes():
                digest.update(chunk)
                target.write(chunk)
                if size and (quarters := 4 * response.num_bytes_downloaded // size) > reported:
                    reported = quarters
                    report(f"  {25 * quarters}% of {size / 1e6:.0f} MB")
    except httpx.HTTPError as error:
        raise InstallError(f"Cannot download {url}: {str(error).splitlines()[0] or type(error).__name__}") from None
    return digest.hexdigest()


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:3]))
