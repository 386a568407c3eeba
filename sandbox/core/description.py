"""What a running sandbox writes about itself, for its clients and for its next start."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from sandbox.core.errors import SandboxError

_FILE = "sandbox.json"
_FORMAT = 1


@dataclass(frozen=True, kw_only=True)
class Description:
    control_url: str
    token: str = field(repr=False)
    ports: dict[str, int]
    urls: dict[str, str]
    """Of each cloud's HTTP API."""
    variables: dict[str, str]
    kubeconfig: str | None
    bin_dir: str | None

    @classmethod
    def read(cls, directory: Path) -> "Description | None":
        try:
            fields = json.loads((directory / _FILE).read_text())
            if fields.pop("format") != _FORMAT:
                raise ValueError("it has another format")
            return cls(**fields)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise SandboxError(f"This version cannot read {directory / _FILE}. Use another folder.") from error

    def write(self, directory: Path) -> None:
        draft = directory / f"{_FILE}.new"
        draft.write_text(json.dumps({"format": _FORMAT, **asdict(self)}, indent=2))
        draft.replace(directory / _FILE)
