"""Tries an InfisicalConnection or an InfisicalAuth on its own."""

from stacks.secret_sync.checker import Checker
from stacks.secret_sync.infisical.sessions import Sessions
from stacks.secret_sync.infisical.transport import Call
from stacks.secret_sync.kinds import CONNECTION
from stacks.secret_sync.load_access import auth_access, connection_endpoint
from stacks.secret_sync.settings import SecretSyncSettings
from stacks.system import Context


def require_working(context: Context, settings: SecretSyncSettings, sessions: Sessions) -> None:
    """Raises unless the connection's server answers, or the login succeeds."""
    check = Checker.start(context, settings)
    if context.root.kind == CONNECTION.kind:
        endpoint = connection_endpoint(check)
        check.finish()
        sessions.server(context, endpoint).send(Call(purpose="reach Infisical", path="/status"), context.clock)
    else:
        access = auth_access(check)
        check.finish()
        assert access
        sessions.open(context, access).token()
