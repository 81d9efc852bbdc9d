"""Makes the times of two builds comparable by function, although each inlines other calls.

Otherwise a function that was inlined seems to have gained all its time, and its caller to have lost it.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from burnish.measure.hotspots import TimeSpent, largest_first
from burnish.toolchain.elf import callers, demangled, is_elf
from burnish.toolchain.recipe import Build

Shares = dict[str, float]
#: The direct callers of each function.
Graph = Mapping[str, set[str]]

#: A function whose hot calls are inlined keeps up to this much of its time, for its cold ones.
_REMNANT = 1 / 3
#: Inlining seldom saves so much that a caller grows by less than this part of its callee's loss.
_LEAST_GROWTH = 1 / 4
#: A share this small is a few samples.
_STRAY = 0.005


class Matched(NamedTuple):
    before: TimeSpent
    after: TimeSpent
    #: For each function of the later build, the earlier one's time in what it has taken in.
    absorbed: dict[str, Shares]


def matched(
    before: TimeSpent, after: TimeSpent, baseline: Build, tuned: Build, ratio: float
) -> Matched:
    """Debug information tells whose code each sample is. Without it, callees go to their callers.

    `ratio` is the baseline's time over the tuned build's.
    """
    names = _source_names([*_symbols_in(before), *_symbols_in(after)])
    apart = {names[name] for name in [*before.functions, *after.functions]}
    earlier, later = (
        spent.but(
            functions=_by_function(spent, names, apart),
            in_libraries={
                library: _renamed(shares, names) for library, shares in spent.in_libraries.items()
            },
        )
        for spent in (before, after)
    )
    if after.stacks or not after.functions:
        return Matched(earlier, later, {})
    scaled = {name: share / ratio for name, share in later.functions.items()}
    graphs = _callers_in(baseline), _callers_in(tuned)
    return Matched(earlier, later, _absorbed(earlier.functions, scaled, *graphs))


def _symbols_in(spent: TimeSpent) -> Iterator[str]:
    for names in [spent.functions, *spent.in_libraries.values(), *dict(spent.stacks)]:
        yield from names


def _renamed(shares: Shares, names: Mapping[str, str]) -> Shares:
    summed = defaultdict[str, float](float)
    for symbol, share in shares.items():
        summed[names[symbol]] += share
    return largest_first(summed)


def _source_names(symbols: Iterable[str]) -> dict[str, str]:
    """The compiler's clones of a function, such as `parse.part.0`, count as that function."""
    distinct = list(dict.fromkeys(symbols))
    written = demangled([re.sub(r"^(\w+)\..*", r"\1", name) for name in distinct])
    return dict(zip(distinct, written, strict=True))


def _by_function(spent: TimeSpent, names: Mapping[str, str], apart: set[str]) -> Shares:
    """A sample goes to the innermost function that either build has `apart`, and not to each small helper."""
    # Debug information leaves out the scope of a C++ function that is local to its file.
    known = {_without_scope(name): name for name in sorted(apart)} | {name: name for name in apart}
    shares = defaultdict(float, _renamed(spent.functions, names))
    for stack, share in spent.stacks:
        owner = next(known[names[each]] for each in stack if names[each] in known)
        shares[names[stack[-1]]] -= share
        shares[owner] += share
    return largest_first({name: share for name, share in shares.items() if share > 1e-9})


def _without_scope(name: str) -> str:
    return re.sub(r"^[^<]*::", "", name)


def _callers_in(build: Build) -> Graph:
    calls = [
        (callee, caller)
        for file in filter(is_elf, build.files)
        for callee, found in callers(file).items()
        for caller in found
    ]
    names, graph = _source_names(name for call in calls for name in call), defaultdict(set)
    for callee, caller in calls:
        graph[names[callee]].add(names[caller])
    return graph


def _absorbed(
    before: Shares, after: Shares, callers_before: Graph, callers_after: Graph
) -> dict[str, Shares]:
    """A function with several callers is divided by how much each of them has grown."""
    losses = {
        name: share - after.get(name, 0)
        for name, share in before.items()
        if after.get(name, 0) < _REMNANT * share
    }
    growth = {name: after[name] - before.get(name, 0) for name in after if name not in losses}
    hosts = {name: _nearest_callers(name, set(growth), callers_before) for name in losses}
    absorbed = defaultdict[str, Shares](dict)
    # Those with one caller go first, since they leave no doubt about whose growth they explain.
    for name in sorted(losses, key=lambda name: len(hosts[name]) or math.inf):
        # One that is called through a pointer, as PGO inlines too, can only be told by the growth.
        is_indirect = name not in callers_before
        likely = sorted(growth, key=growth.__getitem__)[-1:] if is_indirect else hosts[name]
        weights = {host: growth[host] for host in likely if growth[host] > 0}
        may_be_called = (
            is_indirect or name in after or callers_after.get(name, set()) & after.keys()
        )
        is_explained = _STRAY < losses[name] < sum(weights.values()) / _LEAST_GROWTH
        if may_be_called and not is_explained:
            continue  # It has simply become faster, or the samples missed it.
        weights = weights or {host: after[host] for host in likely}
        for host, weight in weights.items():
            absorbed[host][name] = losses[name] * weight / sum(weights.values())
            growth[host] -= absorbed[host][name]
    return {host: largest_first(absorbed[host]) for host in sorted(absorbed)}


def _nearest_callers(name: str, wanted: set[str], graph: Graph) -> list[str]:
    seen, pending = {name}, [name]
    while pending:
        found = graph.get(pending.pop(), set()) - seen
        seen |= found
        pending += found - wanted
    return sorted(seen & wanted)
