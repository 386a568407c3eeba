"""Polling, with deadlines that suit a loaded machine."""

import time

DEADLINE_SECONDS = 180


def eventually(check, *, seconds=DEADLINE_SECONDS, every=0.2, describe=None):
    """Calls `check` until it returns something true, and returns that. A failed assertion means "not yet".

    `describe` is called on giving up, for text that helps to find the cause, such as a log.
    """
    deadline = time.monotonic() + seconds
    while True:
        failure = None
        try:
            if result := check():
                return result
        except AssertionError as error:
            failure = error
        if time.monotonic() > deadline:
            message = f"{getattr(check, '__name__', check)} did not come true within {seconds} seconds"
            raise AssertionError(f"{message}\n{describe()}" if describe else message) from failure
        time.sleep(every)
