"""The tables and figures of NOTICE's experiments, as files."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from burnish.files import write_text
from burnish.report.drawing import ACCENT, INK, MUTED, SECOND, THIRD, new_figure, style, svg_of
from burnish.report.spreadsheet import write_csv
from burnish.tune.notice import tables
from burnish.tune.notice.measuring import Contest


def write_question(question: str, contest: Contest, folder: Path) -> None:
    """The first table is `table.csv`, and the figure `figure.svg`."""
    makers, draw = _QUESTIONS[question]
    made = {name: make(contest) for name, make in makers.items()}
    made = {name: table for name, table in made.items() if len(table)}
    for name, table in made.items():
        write_csv(
            folder / f"{name}.csv",
            list(table.columns),
            table.round(5).fillna("").to_numpy().tolist(),
        )
    with style():
        write_text(folder / "figure.svg", svg_of(draw(made.get("data", made["table"]))))
        if "progress" in made:
            write_text(folder / "progress.svg", svg_of(_progress(made["progress"])))


def _medians(rq2: Contest) -> pd.DataFrame:
    return (
        tables.sensitivity(rq2)
        .pivot_table("value", "metric", "method", "median", sort=False)
        .reset_index()
    )


def _repeats(data: pd.DataFrame) -> Figure:
    figure = new_figure(9, 3)
    for axes, (name, rows) in zip(
        figure.subplots(1, 3), data.groupby("metric", sort=False), strict=True
    ):
        axes.plot(
            rows["method"], rows["value"], "o", color=ACCENT, alpha=0.7, label="measured afresh"
        )
        axes.plot(
            rows["method"], rows["claimed"], "_", color=MUTED, markersize=12, label="in the search"
        )
        axes.tick_params("x", rotation=60)
        axes.set_title(str(name))
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure


def _progress(table: pd.DataFrame) -> Figure:
    figure, colours = new_figure(9, 3), {"RS": MUTED, "GA": THIRD, "NS": SECOND, "auto": ACCENT}
    for axes, (name, rows) in zip(
        figure.subplots(1, 3), table.groupby("metric", sort=False), strict=False
    ):
        for method, own in rows.groupby("method", sort=False):
            count, colour = own["evaluations"], colours[str(method)]
            axes.step(count, own["best"], where="post", color=colour, label=str(method))
            axes.fill_between(
                count, own["least"], own["most"], step="post", color=colour, alpha=0.12, linewidth=0
            )
        axes.set(title=str(name), xlabel="evaluations", xscale="log")
        axes.xaxis.set_major_formatter("{x:g}")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def _boxes(data: pd.DataFrame) -> Figure:
    figure = new_figure(9, 3)
    for axes, (name, rows) in zip(
        figure.subplots(1, 3), data.groupby("metric", sort=False), strict=True
    ):
        groups = {str(method): each["value"] for method, each in rows.groupby("method", sort=False)}
        lines = {f"{part}props": {"color": INK} for part in ["box", "whisker", "cap"]}
        marks = {"medianprops": {"color": ACCENT}, "flierprops": {"markeredgecolor": MUTED}}
        axes.boxplot(list(groups.values()), tick_labels=list(groups), **lines, **marks)
        axes.set_title(str(name))
    return figure


def _side_effects(table: pd.DataFrame) -> Figure:
    figure = new_figure(9, 3)
    # Memory moves far less than CPU time, so each has its own scale.
    for axes, name, colour in zip(
        figure.subplots(1, 2), ["MR (%)", "CR (%)"], [SECOND, ACCENT], strict=True
    ):
        axes.bar(table["method"], table[name], color=colour)
        axes.axhline(0, color=INK, linewidth=0.8)
        axes.set_title(f"{name} of the flags chosen for speed")
    return figure


def _fronts(data: pd.DataFrame) -> Figure:
    figure = new_figure(7, 4)
    axes = figure.subplots()
    looks = {
        "NS-II": (SECOND, "o"),
        "NSGA-II": (ACCENT, "s"),
        "NS-S": (THIRD, "^"),
        "NS-MR": (THIRD, "v"),
    }
    markers = iter("x+123")
    for method, rows in data.groupby("method", sort=False):
        colour, marker = looks.get(str(method)) or (INK, next(markers))
        memory, time = np.array(rows["memory_bytes"]) / 1024, np.array(rows["time_s"]) * 1000
        axes.plot(memory, time, marker, color=colour, alpha=0.75, label=str(method))
    axes.set(xlabel="peak memory (KiB)", ylabel="time (ms)", yscale="log")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter("{x:g}")
    figure.legend(loc="outside right center")
    return figure


_Tables = dict[str, Callable[[Contest], pd.DataFrame]]
_QUESTIONS: dict[str, tuple[_Tables, Callable[[pd.DataFrame], Figure]]] = {
    "rq1": (
        {
            "table": tables.table_iii,
            "significance": tables.significance,
            "levels": tables.against_levels,
            "data": tables.repeats,
            "progress": tables.progress,
        },
        _repeats,
    ),
    "rq2": ({"table": _medians, "levels": tables.carried_over, "data": tables.sensitivity}, _boxes),
    "rq3": ({"table": tables.side_effects}, _side_effects),
    "rq4": ({"table": tables.hypervolumes, "data": tables.fronts}, _fronts),
}
