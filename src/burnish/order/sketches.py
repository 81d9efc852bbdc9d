"""Sums up what a set of blocks leaves out: which edges a test takes, how often, and in what order.

A processor predicts a branch from the path that led to it, so two tests suit each other when they
share long stretches of path. Each such fact sets one bit of a sketch, and the distance between
sketches is then the same count of differing bits as between sets of blocks.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

SKETCH_BITS = 1 << 14

#: Lengths of the stretches of path that are noted. Powers of two, as they are built by doubling.
_STRETCHES = (16, 256)
#: How far, and at what intervals, the path from the very start is noted.
_OPENING, _OPENING_STEP = 512, 4
_LEVELS_PER_DOUBLING = 2

#: 64-bit names, of which arithmetic wraps round.
Keys = NDArray[Any]


def sketch(edges: Keys, counts: NDArray[np.integer], path: Keys) -> NDArray[np.uint8]:
    """`counts` are at least 1, and `path` is the first edges taken, if they are known."""
    facts = np.concatenate([_levels(edges, counts), *_stretches(path), _openings(path)])
    bits = np.zeros(SKETCH_BITS, bool)
    bits[_mixed(facts) % np.uint64(SKETCH_BITS)] = True
    return np.packbits(bits)


def _mixed(keys: Keys) -> Keys:
    product: Keys = keys * np.uint64(0x9E3779B97F4A7C15)
    return product ^ product >> np.uint64(29)


def _levels(edges: Keys, counts: NDArray[np.integer]) -> Keys:
    """An edge has a fact for each level that its count reaches, so like counts share most."""
    levels = (np.log2(counts) * _LEVELS_PER_DOUBLING).astype(np.int64) + 1
    within = np.arange(levels.sum()) - np.repeat(np.cumsum(levels) - levels, levels)
    facts: Keys = np.repeat(_mixed(edges), levels) + within.astype(np.uint64)
    return facts


def _stretches(path: Keys) -> list[Keys]:
    ending_here, length, found = _mixed(path), 1, []
    while length < max(_STRETCHES):
        before = np.zeros_like(ending_here)
        before[length:] = ending_here[:-length]
        ending_here, length = _mixed(ending_here + np.uint64(3) * _mixed(before)), 2 * length
        if length in _STRETCHES:
            found.append(ending_here)
    return found


def _openings(path: Keys) -> Keys:
    start = path[:_OPENING]
    steps = _mixed(_mixed(start) + np.arange(len(start), dtype=np.uint64))
    return np.cumsum(steps, dtype=np.uint64)[::_OPENING_STEP]
