import secrets
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]
EXAMPLES = REPOSITORY / "examples"
UPSTREAM = REPOSITORY.parent / "shared/upstream"


def unique(prefix):
    return f"{prefix}-{secrets.token_hex(4)}"
