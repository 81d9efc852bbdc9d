"""The figures of an `order` experiment."""

from collections.abc import Mapping, Sequence

import numpy as np

from burnish.report.drawing import ACCENT, INK, MUTED, SECOND, THIRD, new_figure, svg_of

_BINS = 50
#: The axis stops here, in percent of the timings, so that one slow pass does not squeeze the rest.
_SHOWN = 99


def frequency_polygon(seconds: Mapping[str, Sequence[float]], favourite: str) -> str:
    """The paper's Table 3, with the suite's own order and the noise of one fixed order added."""
    times = {name: np.multiply(each, 1000) for name, each in seconds.items()}
    marks = {name: float(np.median(times[name])) for name in (favourite, "own") if name in times}
    spread = np.concatenate([times["random"], times.get("control", [])])
    ends = [spread.min(), np.percentile(spread, _SHOWN), *marks.values()]
    margin = 0.05 * np.ptp(ends) or 0.01 * ends[0]
    edges = np.linspace(min(ends) - margin, max(ends) + margin, _BINS + 1)
    middles = (edges[:-1] + edges[1:]) / 2
    counts = np.histogram(times["random"], edges)[0]

    figure = new_figure(height=3.4)
    axes = figure.subplots()
    axes.plot(middles, counts, color=INK, label="random orders")
    if "control" in times:
        control = np.histogram(times["control"], edges)[0]
        axes.plot(middles, control, color=MUTED, linewidth=1, label="one order, as often")
    axes.axvline(times["random"].mean(), color=ACCENT, linestyle="--", label="their mean")
    for name, mark in marks.items():
        axes.axvline(mark, color=SECOND if name == "own" else THIRD, label=name)
    if favourite in marks:  # As in the paper, the random orders that beat it.
        faster = list(middles <= marks[favourite])
        axes.fill_between(middles, counts, where=faster, color=THIRD, alpha=0.3)
    axes.set(xlabel="time for the suite (ms)", ylabel="timings", ylim=(0, None))
    figure.legend(loc="outside upper center", ncols=3, fontsize=8)
    return svg_of(figure)


def heat_maps(maps: Mapping[str, Sequence[Sequence[float]]]) -> str:
    """The distance between tests, in each order. Blocks along the diagonal are like tests together."""
    figure = new_figure(height=2.6)
    farthest = max(np.max(cells) for cells in maps.values()) or 1
    row = figure.subplots(1, len(maps), squeeze=False)[0]
    for axes, (name, cells) in zip(row, maps.items(), strict=True):
        image = axes.imshow(cells, vmin=0, vmax=farthest, interpolation="none")
        axes.set(title=name, xticks=[], yticks=[])
    figure.colorbar(image, ax=row, shrink=0.7, label="share of blocks that differ")
    return svg_of(figure)
