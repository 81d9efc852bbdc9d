"""Where a program's time goes, before and after tuning."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from burnish.report.drawing import ACCENT, MUTED, SECOND, new_figure, svg_of
from burnish.report.section import Panel, Table
from burnish.tune.findings import Json, Part, time_by_part, times_itself

_FUNCTIONS = 10
_LONGEST_NAME = 44
#: In rows.
_BAR, _OFFSET = 0.42, 0.21
#: Of a name inside a bar, if the bar is the longest.
_LETTERS_ACROSS = 80


def time_by_function(summary: Json) -> Panel | None:
    if not (parts := time_by_part(summary, _FUNCTIONS)):
        return None
    has_after = any(part.after != part.before for part in parts)
    has_inlined = any(part.inlined for part in parts)
    figure = new_figure(width=9.6, height=1 + 0.34 * len(parts))
    axes = figure.subplots()
    whose = (
        "tuned build" if times_itself(summary) and summary["verdict"] == "improved" else "baseline"
    )
    tooltips = _draw_whole(axes, parts, -_OFFSET * has_after, whose)
    if has_after:
        _draw_tuned(axes, parts)
    axes.set_yticks(range(len(parts)), [_short(part.title) for part in parts])
    axes.set(ylim=(len(parts) - 0.4, -0.6), xlabel=f"share of the {whose}'s time")
    axes.set_xlim(0, 1.08 * max(max(part.before, part.after) for part in parts))
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.legend(loc="outside upper center", ncols=4)
    notes = [
        f"Sampled; the {whose}'s bars sum to the whole.",
        "A program that times itself gives faster code more to do, so two builds' shares cannot be compared."
        * times_itself(summary),
        "The numbers are points of it saved (−) or added, where sampling cannot explain the change."
        * has_after,
        "A function that tuning inlined is shown with its caller, or divided by estimate among several; "
        "in a build with -g, it gets bars of its own." * has_inlined,
    ]
    data = Table(
        ["part", "baseline", "tuned", "inlined"],
        [[part.name, part.before, part.after, "; ".join(part.inlined)] for part in parts],
    )
    note, svg = " ".join(filter(None, notes)), svg_of(figure, tooltips)
    return Panel("time", "Where the time goes", note, svg, data=data, is_wide=True)


def _draw_whole(axes: Axes, parts: list[Part], offset: float, whose: str) -> dict[str, str]:
    """Each bar is a function's own time, and then that of each one inlined. Returns their tooltips."""
    own = [part.before - sum(part.inlined.values()) for part in parts]
    axes.barh([row + offset for row in range(len(parts))], own, _BAR, color=MUTED, label=whose)
    longest = max(max(part.before, part.after) for part in parts)
    tooltips: dict[str, str] = {}
    for row, (part, left) in enumerate(zip(parts, own, strict=True)):
        for name, share in part.inlined.items():
            gid, label = f"inlined-{len(tooltips)}", "" if tooltips else "baseline, now inlined"
            look: dict[str, Any] = {"color": (MUTED, 0.3), "edgecolor": MUTED, "linewidth": 0.6}
            axes.barh(row + offset, share, _BAR, left, gid=gid, label=label, **look)
            tooltips[gid] = f"{name}: {share:.1%}"
            if len(name) < _LETTERS_ACROSS * share / longest:
                axes.text(left + share / 2, row + offset, name, ha="center", va="center", size=8)
            left += share
    return tooltips


def _draw_tuned(axes: Axes, parts: list[Part]) -> None:
    for is_in_reach, colour, label in [
        (True, ACCENT, "tuned"),
        (False, SECOND, "tuned, out of the flags' reach"),
    ]:
        rows = [row for row, part in enumerate(parts) if part.is_in_reach == is_in_reach]
        if rows:
            widths = [parts[row].after for row in rows]
            axes.barh([row + _OFFSET for row in rows], widths, _BAR, color=colour, label=label)
    for row, part in enumerate(parts):
        if part.gain:
            axes.annotate(
                f"{-100 * part.gain:+.1f}".replace("-", "−"),
                (max(part.before, part.after), row),
                (4, 0),
                textcoords="offset points",
                va="center",
                fontsize=9,
            )


def _short(name: str) -> str:
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[:half]}…{name[-half:]}"
