"""The download path, against a local server."""

import functools
import hashlib
import io
import tarfile
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib import metadata
from pathlib import Path

import pytest

from automation.tools import go_build, installer, release, versions
from automation.tools.installer import Installer, Part
from automation.tools.toolchain import Toolchain
from stacks.errors import StackwrightError

ARCHIVE = f"v{versions.ENGINE_VERSION}/pulumi-v{versions.ENGINE_VERSION}-{release.this_platform()}.tar.gz"


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """Serves an archive whose checksum is the pinned one."""
    archive = tmp_path / "mirror" / ARCHIVE
    archive.parent.mkdir(parents=True)
    with tarfile.open(archive, "w:gz") as content:
        for name in (*release.ENGINE_FILES, "pulumi-language-go", "../../escaped"):
            member = tarfile.TarInfo(f"pulumi/{name}")
            member.size = len(name)
            content.addfile(member, io.BytesIO(name.encode()))
    checksum = hashlib.sha256(archive.read_bytes()).hexdigest()
    monkeypatch.setitem(versions.ENGINE_CHECKSUMS, release.this_platform(), checksum)
    monkeypatch.setenv("PATH", str(tmp_path / "path"))
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path / "mirror")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield Installer(toolchain=Toolchain(tmp_path / "tools"), releases_url=f"http://127.0.0.1:{server.server_port}")
        server.shutdown()


def test_the_release_is_downloaded_once_and_only_the_engine_is_unpacked(mirror, tmp_path):
    mirror.install([Part.ENGINE])
    (tmp_path / "mirror" / ARCHIVE).unlink()
    mirror.install([Part.ENGINE])

    installed = {path.name: path.read_text() for path in mirror.toolchain.bin_dir.iterdir()}
    assert installed == {name: name for name in release.ENGINE_FILES}
    assert not list(tmp_path.rglob("escaped"))


def test_an_archive_with_another_checksum_installs_nothing(mirror, tmp_path):
    (tmp_path / "mirror" / ARCHIVE).write_bytes(b"tampered")

    with pytest.raises(StackwrightError, match="not the pinned"):
        mirror.install([Part.ENGINE])
    with pytest.raises(StackwrightError, match="Run `stackwright tools install`"):
        mirror.toolchain.binary("pulumi")


def test_without_a_release_the_engine_is_built(mirror, tmp_path, monkeypatch):
    def language_host(_specs, prefix, **_):
        (prefix / "bin").mkdir()
        for name in release.ENGINE_FILES[1:]:
            (prefix / "bin" / name).touch()

    (tmp_path / "mirror" / ARCHIVE).unlink()
    monkeypatch.setattr(go_build, "build_engine", lambda _, target: target.write_text("built"))
    monkeypatch.setattr(installer, "install_packages", language_host)

    mirror.install([Part.ENGINE])

    assert mirror.toolchain.binary("pulumi").read_text() == "built"


@pytest.mark.parametrize(
    ("version", "taken"),
    [(f"v{versions.ENGINE_VERSION}", True), ("v3.999.1", True), ("v3.125.0", False), ("v4.0.0", False)],
)
def test_an_engine_on_the_path_is_taken_if_it_is_new_enough(mirror, tmp_path, version, taken):
    (tmp_path / "path").mkdir()
    for name in release.ENGINE_FILES:
        (tmp_path / "path" / name).write_text(f"#!/bin/sh\necho {version}\n")
        (tmp_path / "path" / name).chmod(0o755)

    mirror.install([Part.ENGINE])

    assert (version in mirror.toolchain.binary("pulumi").read_text()) == taken


def test_the_pins_agree_with_the_sdks_and_the_go_module():
    providers = {"kubernetes": versions.KUBERNETES_PROVIDER_VERSION, **versions.CLOUD_PROVIDER_VERSIONS}
    assert {name: metadata.version(f"pulumi-{name}") for name in providers} == providers
    engine_module = Path(go_build.__file__).parent / "modules/engine/go.mod"
    assert f"github.com/pulumi/pulumi/pkg/v3 v{versions.ENGINE_VERSION}" in engine_module.read_text()
