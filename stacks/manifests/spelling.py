"""Finds the name that someone probably meant."""

import difflib
from collections.abc import Iterable


def nearest(word: str, names: Iterable[str], *, cutoff: float = 0.6) -> str | None:
    """The closest name, whatever its case, or None if none is at least `cutoff` alike (0 to 1)."""
    by_lower_case = {name.lower(): name for name in names}
    matches = difflib.get_close_matches(word.lower(), by_lower_case, n=1, cutoff=cutoff)
    return by_lower_case[matches[0]] if matches else None


def mistyped(word: str, names: Iterable[str]) -> str | None:
    """The name that is at most two letters away. Stricter than `nearest`, for words that may be right as they are."""
    name = nearest(word, names, cutoff=0.8)
    if name is None:
        return None
    edits = difflib.SequenceMatcher(None, word.lower(), name.lower()).get_opcodes()
    letters = sum(
        max(end - start, new_end - new_start) for op, start, end, new_start, new_end in edits if op != "equal"
    )
    return name if letters <= 2 else None
