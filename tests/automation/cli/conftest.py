import pytest

from automation.cli.main import run
from tests.support.commands import Finished


@pytest.fixture
def cli(capfd, monkeypatch, tmp_path):
    """The command inside the test's process, which spares it the start-up."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments, code=0):
        finished = Finished(run([str(argument) for argument in arguments]), *capfd.readouterr())
        assert finished.code == code, finished.output
        return finished

    return call
