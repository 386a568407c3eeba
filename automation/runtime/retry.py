"""When to try again."""

import random
from dataclasses import dataclass
from datetime import timedelta

from stacks.errors import Remedy, StackwrightError

_MOST_DOUBLINGS = 30


@dataclass(frozen=True)
class Backoff:
    """Doubles from `first` to `longest`, less up to a tenth, so that objects that failed together drift apart."""

    first_seconds: float
    longest_seconds: float

    def after(self, failures: int) -> timedelta:
        doubled = self.first_seconds * 2 ** min(max(failures - 1, 0), _MOST_DOUBLINGS)
        return timedelta(seconds=min(doubled, self.longest_seconds) * random.uniform(0.9, 1))


BACKOFFS = {
    Remedy.RETRY: Backoff(2, 300),
    Remedy.WAIT: Backoff(1, 30),
    # A change wakes the object at once. This covers a fix that no watch can see, such as a new cloud permission.
    Remedy.PERSON: Backoff(900, 900),
}


def default_retry(error: StackwrightError, failures: int) -> timedelta:
    """A time that the error names, such as a server's Retry-After, replaces the back-off."""
    return error.retry_after or BACKOFFS[error.remedy].after(failures)
