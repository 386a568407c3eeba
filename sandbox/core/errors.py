"""The errors of the sandbox and of the clouds that it simulates."""


class SandboxError(Exception):
    """The sandbox could not do what was asked. The text is fit to show to a user."""


class CloudError(Exception):
    """A cloud refuses a call. Each protocol words it as the real service would."""

    def __init__(self, code: str, message: str, status: int = 400) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code
        self.message = message
        self.status = status
        self.after_change = False
        """Set by a fault that made the change first. A simulated provider must not retry such an error."""


class CallerGoneError(Exception):
    """The caller died or cancelled, so there is nobody to answer."""
