"""Values that component arguments may hold. This module loads no Pulumi SDK."""

import enum


class Unknown(enum.Enum):
    """A value that an offline render or a preview cannot know."""

    UNKNOWN = "[unknown]"


UNKNOWN = Unknown.UNKNOWN
