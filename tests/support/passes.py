"""Runs a system's passes inside the test process.

A source is a file or folder (a `Path`), YAML text, an object as a dict, a `Document`, or a list of these.
"""

import json
import time
from dataclasses import fields, replace
from pathlib import Path

from automation.driver.options import RunOptions
from automation.driver.results import Outcome
from stacks.errors import Remedy, StackwrightError
from stacks.manifests.collection import collect
from stacks.manifests.document import Document
from stacks.manifests.reader import Reading, documents_from_text, read_documents
from stacks.system import Context, Mode
from tests.support.waiting import DEADLINE_SECONDS

_PAUSE_SECONDS = 0.3
_OPTION_NAMES = {field.name for field in fields(RunOptions)}


def documents(*sources):
    found = []
    for source in sources:
        if isinstance(source, Document):
            found.append(source)
        elif isinstance(source, Path):
            found.extend(read_documents([source]))
        elif isinstance(source, list | tuple):
            found.extend(documents(*source))
        else:
            found.extend(documents_from_text(source if isinstance(source, str) else json.dumps(source, indent=1)))
    return found


def make_context(system, *sources, root=None, namespace=None, **settings):
    """An offline context, unless `settings` (fields of `Context`) say otherwise.

    Where the sources hold several roots, `root` is one's name or its `Kind/namespace/name`.
    """
    manifests = collect(Reading(documents=documents(*sources)), [system], namespace=namespace).require_clean()
    roots = [each for each in manifests.roots if root in (None, each.document.name, each.selector)]
    assert len(roots) == 1, f"Choose one root among {[each.selector for each in manifests.roots]}"
    defaults = {
        "mode": Mode.OFFLINE,
        "lookup": manifests.lookup(settings.get("cluster")),
        "named_for": roots[0].ref,
        "documents": tuple(manifests.documents.values()),
    }
    return Context(root=roots[0].document, **{**defaults, **settings})


class Passes:
    """Keyword arguments are those of `make_context`, and the fields of `RunOptions`."""

    def __init__(self, driver, **defaults):
        self.driver = driver
        self._defaults = defaults

    def context(self, system, *sources, **settings):
        return make_context(system, *sources, **{"mode": Mode.APPLY, **self._defaults, **settings})

    def render(self, system, *sources, **settings):
        return self.driver.render(system, self.context(system, *sources, mode=Mode.OFFLINE, cluster=None, **settings))

    def preview(self, system, *sources, **settings):
        return self.driver.preview(system, *self._prepare(system, sources, mode=Mode.PREVIEW, **settings))

    def up_once(self, system, *sources, **settings):
        return self.driver.up(system, *self._prepare(system, sources, **settings))

    def destroy_once(self, system, *sources, **settings):
        return self.driver.destroy(system, *self._prepare(system, sources, deleting=True, **settings))

    def up(self, system, *sources, **settings):
        """Passes until one is settled or held. The result has the steps, effects and adoptions of them all."""
        return _settle(self.up_once, system, sources, settings)

    def destroy(self, system, *sources, **settings):
        return _settle(self.destroy_once, system, sources, settings)

    def _prepare(self, system, sources, **settings):
        options = {name: settings.pop(name) for name in _OPTION_NAMES & settings.keys()}
        return self.context(system, *sources, **settings), RunOptions(**options)


def _settle(one_pass, system, sources, settings):
    results = []
    deadline = time.monotonic() + 2 * DEADLINE_SECONDS
    while True:
        try:
            last = one_pass(system, *sources, **settings)
        except StackwrightError as error:
            # A wait on the first pass is about the test's own set-up, and will not end by itself.
            if error.remedy is not Remedy.WAIT or not results or time.monotonic() > deadline:
                raise
        else:
            results.append(last)
            if last.settled or last.outcome is Outcome.HELD:
                break
            assert time.monotonic() < deadline, f"Still pending: {last.plan.decision.pending}"
            settings = {**settings, "fingerprint": last.fingerprint, "refresh": False}
        time.sleep(_PAUSE_SECONDS)
    totals = {name: [x for each in results for x in getattr(each, name)] for name in ("steps", "effects", "adopted")}
    outputs = next((each.outputs for each in reversed(results) if each.outputs is not None), None)
    return replace(last, outputs=outputs, **totals)
