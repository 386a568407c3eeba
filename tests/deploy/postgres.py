"""A real PostgreSQL server on loopback."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

from automation.tools.conda import conda_prefix
from automation.tools.toolchain import Toolchain
from tests.support.waiting import eventually

PASSWORD = "a-database-password"

_TOOLS_FOR_ROOT = Toolchain(Path("/var/cache/stackwright-tests"))


class Postgres:
    def __init__(self, toolchain):
        # It refuses to run as root, and no other user can read root's own cache folder.
        is_root = os.geteuid() == 0
        self._prefix = conda_prefix(_TOOLS_FOR_ROOT if is_root else toolchain, "postgresql=18")
        self._home = Path(tempfile.mkdtemp(prefix="stackwright-postgres-"))
        self._as_user = {"cwd": self._home, "env": {"PGPASSWORD": PASSWORD}}
        self._server = None
        (self._home / "password").write_text(PASSWORD)
        if is_root:
            nobody = pwd.getpwnam("nobody")
            self._as_user |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(self._home, nobody.pw_uid, nobody.pw_gid)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"postgres://stackwright@127.0.0.1:{self.port}/postgres?sslmode=disable"
        self._run(
            "initdb", "--pgdata=data", "--username=stackwright", "--pwfile=password", "--auth=password", "--no-sync"
        )

    def start(self):
        settings = (f"--port={self.port}", "--listen_addresses=127.0.0.1", "--unix_socket_directories=", "--fsync=off")
        self._server = subprocess.Popen([self._prefix / "bin/postgres", "-D", "data", *settings], **self._as_user)
        eventually(lambda: self._run("pg_isready", *self._address, check=False).returncode == 0)

    def stop(self):
        if self._server:
            self._server.send_signal(signal.SIGINT)
            self._server.wait()

    def close(self):
        self.stop()
        shutil.rmtree(self._home)

    def locks(self):
        query = "select key from pulumi_state where key like '%/locks/%'"
        return self._run("psql", *self._address, "--tuples-only", "--no-align", "--command", query).stdout.split()

    @property
    def _address(self):
        return ("--host=127.0.0.1", f"--port={self.port}", "--username=stackwright", "--dbname=postgres")

    def _run(self, program, *arguments, check=True):
        command = [self._prefix / "bin" / program, *arguments]
        done = subprocess.run(command, capture_output=True, text=True, check=False, **self._as_user)
        assert not (check and done.returncode), done.stderr
        return done
