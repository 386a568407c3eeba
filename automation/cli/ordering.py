"""Runs work on many stacks in dependency order, side by side where they are independent."""

from collections.abc import Callable, Mapping, Set
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from graphlib import CycleError, TopologicalSorter

from stacks.errors import InputError, Problem
from stacks.manifests.document import ObjectRef

Graph = Mapping[ObjectRef, Set[ObjectRef]]
"""For each stack, those that must be done before it."""

# Most of these threads only wait. The driver limits how many engines run.
_MOST_AT_ONCE = 32


def reversed_graph(graph: Graph) -> Graph:
    after: dict[ObjectRef, set[ObjectRef]] = {ref: set() for ref in graph}
    for ref, earlier in graph.items():
        for other in earlier:
            after[other].add(ref)
    return after


def require_no_cycle(graph: Graph) -> None:
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        circle = " → ".join(map(str, error.args[1]))
        raise InputError(
            Problem(message=f"these objects wait for each other: {circle}", fix="Remove one reference.")
        ) from None


def run_in_order(graph: Graph, work: Callable[[ObjectRef], bool], skip: Callable[[ObjectRef, ObjectRef], None]) -> None:
    """`work` says whether it succeeded. A stack behind one that did not goes to `skip`, with that one."""
    sorter = TopologicalSorter(graph)
    sorter.prepare()
    unfinished: set[ObjectRef] = set()
    running: dict[Future[bool], ObjectRef] = {}
    with ThreadPoolExecutor(_MOST_AT_ONCE) as pool:
        while sorter.is_active():
            for ref in sorter.get_ready():
                if blockers := unfinished & graph[ref]:
                    skip(ref, min(blockers))
                    unfinished.add(ref)
                    sorter.done(ref)
                else:
                    running[pool.submit(work, ref)] = ref
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                ref = running.pop(future)
                if not future.result():
                    unfinished.add(ref)
                sorter.done(ref)
