"""Values that component arguments may hold. This module loads no Pulumi SDK."""

import enum

FIELD_MANAGER = "stackwright"


class Unknown(enum.Enum):
    """A value that an offline render or a preview cannot know."""

    UNKNOWN = "[unknown]"


UNKNOWN = Unknown.UNKNOWN


def kubernetes_token(api_version: str, kind: str) -> str:
    return f"kubernetes:{api_version if '/' in api_version else f'core/{api_version}'}:{kind}"
