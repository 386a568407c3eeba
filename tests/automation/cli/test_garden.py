import pytest

from automation.cli.main import run


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["rotate", "a", "rotate-ca-strat"], "the nearest is rotate-ca-start"),
        (["rotate", "a", "rotate-ca-start"], "needs a cluster"),
        (["kubeconfig", "a", "--valid-for", "25h"], "at most 24h"),
        (["kubeconfig", "a", "--user", ""], "--user must have 1 to 64 characters"),
    ],
)
def test_bad_usage_is_explained(arguments, expected, capsys):
    assert run(arguments) == 2
    assert expected in capsys.readouterr().err
