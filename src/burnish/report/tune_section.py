"""A `tune` experiment on the page."""

import shlex
from pathlib import Path
from textwrap import shorten
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator, PercentFormatter

from burnish.files import read_json
from burnish.report.drawing import ACCENT, INK, MUTED, SECOND, new_figure, svg_of
from burnish.report.section import Panel, Section, Table
from burnish.report.time_figure import time_by_function
from burnish.tune import describe, findings
from burnish.tune.export.origin import staleness
from burnish.tune.findings import Json

#: An objective's key in a summary, its axis label, and the unit's size.
_AXES = {
    "time": ("time_s", "time (ms)", 1e-3),
    "cpu": ("cpu_s", "CPU time (ms)", 1e-3),
    "memory": ("memory_bytes", "peak memory (KiB)", 1024),
    "size": ("size_bytes", "size (KiB)", 1024),
    "compile_time": ("compile_s", "compile time (s)", 1),
    "printed": ("printed", "printed number", 1),
}
_MOST_DOTS = 1500


def section(path: Path) -> Section:
    summary = read_json(path)
    best, search, improved = summary["best"], summary["search"], summary["verdict"] == "improved"
    # With PGO, or on some files only, the flags alone do not give the result.
    is_plain = not (best["pgo"] or best["files"])
    snippets = {"Flags": shlex.join(best["flags"])} if improved and is_plain else {}
    if improved and "export" in best:
        snippets = {
            "Ship it": f"{describe.export_command(path.parent.name)}\ntuned/build"
        } | snippets
    elif improved:  # The first release gave lines to paste.
        snippets |= {name.title(): "\n".join(lines) for name, lines in best["recipe"].items()}
    for name, entry in list(describe.builds_of(summary).items())[1:]:
        lines = (
            [f"{describe.export_command(path.parent.name)} --which {name}"]
            if "export" in entry
            else entry["recipe"]["shell"]
        )
        snippets[f"{_label(name, entry)}: {describe.gain(entry, summary)}"] = "\n".join(lines)
    for number, finding in enumerate(summary["findings"], start=1):
        snippets[f"Fault {number}: {finding['reason']} with {shlex.join(finding['flags'])}"] = (
            "\n".join(finding["reproduce"])
        )
    makers = [
        _comparison,
        time_by_function,
        _notes,
        _parts,
        _progress,
        _shares,
        _front,
        _profiles,
        _failures,
        _hot_files,
    ]
    return Section(
        "tune",
        path.parent.name,
        describe.headline(summary),
        improved,
        stale_line(path)
        + f"Against {describe.baseline_line(summary)}, on fresh, interleaved runs.",
        snippets,
        [panel for make in makers if (panel := make(summary))],
        {
            "Machine": summary["machine"],
            "Compiler": best["compiler_version"],
            "Sandbox": summary["sandbox"],
            "Search": "{name}, seed {seed}: {builds} builds in {spent_s:.0f} s".format(**search),
            "Noise floor": f"one run of the baseline varies by {summary['noise']:.1%}",
            "Binary": str(path.parent / best["binary"]),
        },
    )


def _label(name: str, entry: Json) -> str:
    return f"offer '{name}'" if "name" in entry else name.replace("_pgo", " PGO").replace("_", " ")


def stale_line(path: Path) -> str:
    stale = staleness(path.parent)
    return f"Stale: {stale}. " if stale else ""


def _notes(summary: Json) -> Panel | None:
    rows = [["try", each] for each in findings.what_to_try(summary)]
    rows += [["note", each] for each in findings.notes_of(summary)]
    return (
        Panel(
            "notes", "What to try next, and notes", table=Table(["", "finding"], rows), is_wide=True
        )
        if rows
        else None
    )


def _comparison(summary: Json) -> Panel:
    entries = [("baseline", summary["baseline"], describe.baseline_line(summary))]
    for name, each in describe.builds_of(summary).items():
        if each["ratio"] != 1:
            cost = each.get("cost") and f"{' + '.join(each['levers'])}: it {each['cost']}"
            entries.append((_label(name, each), each, cost or describe.flag_line(each, 90)))
    for each in summary["rejected"]:
        why = describe.rejection(each, summary) if each["failure"] else each.get("why", "")
        entries.append(("rejected", each, f"{describe.flag_line(each, 60)}: {shorten(why, 160)}"))
    columns = [
        _AXES[name] for name in dict.fromkeys([*summary["objectives"], "time", "memory", "size"])
    ]
    rows = [
        [
            label,
            each.get("ratio"),
            *each.get("interval", [None, None]),
            *(each.get(key) and _shown(each[key] / unit) for key, _, unit in columns),
            about,
        ]
        for label, each, about in entries
    ]
    header = ["build", "ratio", "low", "high", *(label for _, label, _ in columns), "about"]
    layouts = (
        f", over {summary['layouts']} layouts of the code" if summary.get("layouts", 1) > 1 else ""
    )
    pairs, confidence = summary["best"]["pairs"], summary["confidence"]
    note = f"{pairs} rounds{layouts}; low and high bound the {confidence:.0%} interval."
    return Panel("confirmation", "Confirmation", note, table=Table(header, rows), is_wide=True)


def _shown(value: float) -> float:
    """Four digits would put a large number in scientific notation."""
    return round(value) if value >= 1000 else value


def _parts(summary: Json) -> Panel | None:
    rows = [
        [name, each["ratio"], *each["interval"]]
        for name, each in summary["best"].get("parts", {}).items()
    ]
    table = Table(["benchmark", "ratio", "low", "high"], rows)
    return (
        Panel("benchmarks", "Each benchmark", "The headline is their geometric mean.", table=table)
        if rows
        else None
    )


def _progress(summary: Json) -> Panel | None:
    generations = summary["search"]["generations"]
    points = [
        (number, ratio)
        for number, each in enumerate(generations, start=1)
        for ratio in each["ratios"]
    ]
    if not points:
        return None
    ratios = np.array([ratio for _, ratio in points])
    order, every = np.arange(1, len(ratios) + 1), -(-len(ratios) // _MOST_DOTS)
    figure = new_figure()
    axes = figure.subplots()
    axes.plot(order[::every], ratios[::every], ".", color=MUTED, alpha=0.7, label="candidate")
    axes.step(order, np.maximum.accumulate(ratios), where="post", color=ACCENT, label="best so far")
    axes.axhline(summary["best"]["ratio"], color=SECOND, linestyle="--", label="confirmed")
    axes.axhline(1, color=INK, linewidth=0.7)
    axes.set(xlabel="candidate", ylabel="ratio to the baseline")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(loc="outside upper center", ncols=3)
    note = "These figures chose the winner, so it is measured again before it is reported."
    return Panel(
        "progress", "The search", note, svg_of(figure), data=Table(["generation", "ratio"], points)
    )


def _shares(summary: Json) -> Panel | None:
    shares = [each for each in summary["best"]["shares"] if each["ratio"]]
    if not shares:
        return None
    names = [describe.part_name(each["flags"]) for each in shares]
    figure = new_figure(height=0.8 + 0.42 * len(shares))
    axes = figure.subplots()
    axes.barh(
        range(len(shares)),
        [max(0, each["ratio"] - 1) for each in shares],
        height=0.35,
        color=ACCENT,
    )
    for row, name in enumerate(names):
        label = name if len(name) < 62 else f"{name[:60]}…"
        axes.annotate(
            label,
            (0, row - 0.24),
            (3, 0),
            textcoords="offset points",
            fontsize=9,
            annotation_clip=False,
        )
    axes.set(yticks=[], ylim=(len(shares) - 0.6, -0.7), xlabel="cost of leaving it out")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    data = Table(
        ["flags", "ratio", "share"],
        [[n, s["ratio"], s["share"]] for n, s in zip(names, shares, strict=True)],
    )
    return Panel(
        "shares",
        "What each flag gives",
        "Effects overlap, so they need not add up.",
        svg_of(figure),
        data=data,
    )


def _front(summary: Json) -> Panel | None:
    if not (front := summary["front"]):
        return None
    units = [_AXES[name] for name in summary["objectives"]]
    figure = new_figure()
    axes, tooltips = figure.subplots(), {}
    for index, entry in enumerate([summary["baseline"], *front]):
        y, x = (entry[key] / unit for key, _, unit in units[:2])
        look: dict[str, Any] = (
            {"color": ACCENT, "marker": "o"}
            if index
            else {"color": MUTED, "marker": "s", "label": "baseline"}
        )
        axes.plot(
            [x], [y], linestyle="", markersize=8 if index else 12, gid=f"front-{index}", **look
        )
        tooltips[f"front-{index}"] = describe.flag_line(entry)
    axes.set(ylabel=units[0][1], xlabel=units[1][1])
    axes.legend()
    rows = [
        [*(each[key] / unit for key, _, unit in units), describe.flag_line(each)] for each in front
    ]
    header = [*(label for _, label, _ in units), "flags"]
    table = Table(header, [[*row[:-1], shorten(row[-1], 60)] for row in rows])
    return Panel(
        "front",
        "The Pareto front",
        "Hover over a point for its flags.",
        svg_of(figure, tooltips),
        table,
        Table(header, rows),
    )


def _profiles(summary: Json) -> Panel | None:
    if not summary["baseline"]["profile"]:
        return None
    roles = {"baseline": MUTED} | ({"best": ACCENT} if summary["verdict"] == "improved" else {})
    figure = new_figure()
    memory, cpu = figure.subplots(2, sharex=True)
    rows = []
    for role, colour in roles.items():
        points = [
            [role, p["elapsed"], p.get("memory_usage"), p.get("cpu_seconds")]
            for p in summary[role]["profile"]
        ]
        elapsed, used, busy = np.array([point[1:] for point in points], float).T
        alive = used > 0  # A process that is ending has given up its memory.
        memory.plot(elapsed[alive] * 1000, used[alive] / (1 << 20), color=colour, label=role)
        cpu.plot(elapsed * 1000, busy * 1000, color=colour)
        rows += points
    memory.set(ylabel="memory (MiB)")
    cpu.set(ylabel="CPU (ms)", xlabel="elapsed (ms)")
    figure.legend(loc="outside upper center", ncols=2)
    data = Table(["build", "elapsed_s", "memory_bytes", "cpu_s"], rows)
    return Panel(
        "profiles",
        "Resource profiles",
        "One untimed run of the first workload.",
        svg_of(figure),
        data=data,
    )


def _failures(summary: Json) -> Panel:
    rows = [*summary["search"]["failures"].items()]
    rows += [
        (f"in the confirmation: {each['failure']['reason']}", 1)
        for each in summary["rejected"]
        if each["failure"]
    ]
    note = (
        "A candidate that fails never wins."
        if rows
        else "Every candidate built and gave the baseline's output."
    )
    return Panel(
        "failures",
        "Failures by cause",
        note,
        table=Table(["cause", "candidates"], rows) if rows else None,
    )


def _hot_files(summary: Json) -> Panel | None:
    rows = [[name, round(100 * share, 1)] for name, share in summary["hot_files"].items()]
    note = "Only these were rebuilt during the search."
    return (
        Panel("hot-files", "The hot files", note, table=Table(["file", "share (%)"], rows))
        if rows
        else None
    )
