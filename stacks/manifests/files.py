"""Finds manifest files and turns their bytes into text."""

import codecs
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from stacks.errors import InputError, Problem

STANDARD_INPUT = "-"
MOST_BYTES = 32 * 2**20

_SUFFIXES = (".yaml", ".yml", ".json")
_SKIPPED_FOLDERS = ("node_modules", "__pycache__", "__MACOSX")
# UTF-32's little-endian mark starts with UTF-16's, so it is tried first.
_ENCODING_BY_MARK = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def manifest_files(folder: Path) -> Iterator[Path]:
    """The YAML and JSON files at any depth, in a fixed order. Hidden entries and linked folders are passed over."""

    def refuse(error: OSError) -> None:
        raise _unreadable(str(error.filename), error)

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in _SKIPPED_FOLDERS)
        for name in sorted(names):
            path = Path(parent, name)
            # Opening a pipe or a device could wait for ever. A broken link is reported when it is read.
            if not name.startswith(".") and path.suffix.lower() in _SUFFIXES and (path.is_file() or not path.exists()):
                yield path


def read_text(path: Path, name: str, *, most_bytes: int = MOST_BYTES) -> str:
    """The text of a file, or of standard input for `-`. Errors call it `name`."""
    try:
        if str(path) == STANDARD_INPUT:
            return decode(read_limited(sys.stdin.buffer, name, most_bytes), name)
        with path.open("rb") as stream:
            return decode(read_limited(stream, name, most_bytes), name)
    except OSError as error:
        raise _unreadable(name, error) from None


def decode(data: bytes, name: str) -> str:
    """Text with LF line ends and no byte-order marks."""
    encoding = _encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, errors="replace").count("\n") + 1
        problem = Problem(message=f"is not valid {encoding.upper()}", fix="Save it as UTF-8.", file=name, line=line)
        raise InputError(problem) from None
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    # Joining files leaves their marks at the start of lines, and some Windows tools end a file with Ctrl-Z.
    return text.lstrip("\ufeff").replace("\n\ufeff", "\n").removesuffix("\x1a")


def _encoding(data: bytes) -> str:
    for mark, encoding in _ENCODING_BY_MARK.items():
        if data.startswith(mark):
            return encoding
    # YAML starts with an ASCII character, which gives away UTF-16 that has no mark.
    if len(data) > 1 and data[:2].count(0) == 1:
        return "utf-16-be" if data[0] == 0 else "utf-16-le"
    return "utf-8"


def read_limited(stream: IO[bytes], name: str, most_bytes: int = MOST_BYTES) -> bytes:
    data = bytearray()
    while chunk := stream.read(2**16):
        data += chunk
        if len(data) > most_bytes:
            message = f"is larger than {most_bytes // 2**20} MiB"
            raise InputError(Problem(message=message, fix="Split it into several files.", file=name))
    return bytes(data)


def _unreadable(name: str, error: OSError) -> InputError:
    return InputError(Problem(message=f"cannot be read: {(error.strerror or 'failed').lower()}", file=name))
