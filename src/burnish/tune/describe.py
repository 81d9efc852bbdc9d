"""A summary in a few lines, for the terminal and the report."""

import shlex
import sys
from pathlib import Path

from burnish.files import read_json
from burnish.tune.findings import Json, longer_budget, notes_of, sources_of_gain, what_to_try

_BETTER = {
    "time": "faster",
    "cpu": "less CPU time",
    "memory": "less memory",
    "size": "smaller",
    "compile_time": "faster to compile",
    "printed": "better",
}


def seconds(value: float) -> str:
    for unit, size in [("ns", 1e-9), ("µs", 1e-6), ("ms", 1e-3)]:
        if value < 999.5 * size:
            return f"{value / size:.3g} {unit}"
    return f"{value:.2f} s"


def size(value: float) -> str:
    return f"{value / 1024:.1f} KiB" if value < 1 << 20 else f"{value / (1 << 20):.1f} MiB"


def flag_line(entry: Json, width: int = sys.maxsize) -> str:
    """Only the flags are cut to `width`; those that merely keep libm's results come last."""
    flags = sorted(entry["flags"], key=lambda flag: flag.startswith("-fno-builtin-"))
    line = shlex.join([*shlex.split(entry["compiler"]), *flags, *entry.get("libs", [])])
    files = f", on {_cut(' '.join(entry['files']), width)}" if entry["files"] else ""
    return _cut(line, width) + ", with PGO" * bool(entry["pgo"]) + files


def gain(entry: Json, summary: Json) -> str:
    low, high = entry["interval"]
    interval = (
        f" ({summary['confidence']:.0%} interval {low:.3f} to {high:.3f})" if low < high else ""
    )
    return f"{entry['ratio']:.3f}× {_BETTER[summary['objectives'][0]]}{interval}"


def headline(summary: Json) -> str:
    caveat = "; only the exit status was checked" * bool(summary.get("unchecked"))
    if summary["verdict"] == "improved":
        return gain(summary["best"], summary) + caveat
    if offers := summary.get("offers"):
        best_offer = max(offers, key=lambda each: each["ratio"])
        return f"no gain from flags, but an offer is {gain(best_offer, summary)}{caveat}"
    if len(summary["front"]) > 1:
        return f"no gain in {summary['objectives'][0]}, but {len(summary['front'])} builds trade it off"
    if doubt := summary.get("doubt"):
        return f"could not tell: the best candidate was {gain(doubt, summary)}"
    return "no gain: keep the present flags"


def builds_of(summary: Json) -> dict[str, Json]:
    """Those that come with a binary, by name."""
    roles = {role: summary[role] for role in ["best", "without_pgo", "per_file"] if summary[role]}
    return roles | {each["name"]: each for each in summary.get("offers", [])}


def export_command(name: str) -> str:
    return shlex.join(["burnish", "export", name, "--to", "tuned"])


def costs(entry: Json) -> str:
    if entry["time_s"] is None:
        return f"size {size(entry['size_bytes'])}; not run, so its output is unchecked"
    printed = f"   printed {entry['printed']:.4g}" if "printed" in entry else ""
    return (
        f"time {seconds(entry['time_s']):>8}   memory {size(entry['memory_bytes']):>9}   "
        f"size {size(entry['size_bytes']):>10}{printed}"
    )


def rejection(entry: Json, summary: Json) -> str:
    if failure := entry["failure"]:
        return " ".join(f"{failure['reason']}: {failure['detail']}".split())
    held_out = (
        f"; on the held-out workloads {entry['holdout']['ratio']:.3f}×" if entry["holdout"] else ""
    )
    return f"{gain(entry, summary)}{held_out}" + f": {entry.get('why')}" * (
        "why" in entry and not held_out
    )


def closing_lines(path: Path, stale: str = "") -> list[str]:
    """They fit one screen. The report has all that is cut short here. `stale` says what has changed."""
    summary = read_json(path)
    search, improved = summary["search"], summary["verdict"] == "improved"
    lines = [f"tune {path.parent.name}: {headline(summary)}"]
    lines += _block("Stale", [stale] * bool(stale))
    lines += _block("Baseline", [_cut(baseline_line(summary)), costs(summary["baseline"])])
    lines += _best_lines(summary, path) if improved else _offer_lines(summary)
    lines += _block(
        "Front",
        [f"{costs(each)}   {flag_line(each, 30)}" for each in summary["front"]],
        most=4,
    )
    for entry in [] if improved else summary["rejected"][:2]:
        lines += _block("Rejected", [flag_line(entry, 100), _cut(rejection(entry, summary))])
    faults = [
        f"{each['reason']} with {shlex.join(each['flags'])}{', with PGO' * each['pgo']}"
        for each in summary["findings"]
    ]
    lines += _block("Fault", list(map(_cut, faults)), most=2)
    lines += _block(
        "Note", [_cut(": ".join(note.splitlines()[:2]), 160) for note in notes_of(summary)], most=3
    )
    lines += _block("Try", [_cut(each, 160) for each in what_to_try(summary)[:1]])
    failures = "".join(f", {count} {reason}" for reason, count in search["failures"].items())
    return lines + _block(
        "Search",
        [f"{search['name']}: {search['builds']} builds in {search['spent_s']:.0f} s{failures}"],
    )


def next_command(path: Path, stale: str) -> list[str]:
    """The words after `burnish`, without the work folder; none if the choice is on a front."""
    summary, name = read_json(path), path.parent.name
    if stale:
        return ["check", name] if summary["verdict"] == "improved" else ["run"]
    if summary["verdict"] == "improved":
        return ["export", name] if "export" in summary["best"] else ["run"]
    if offers := summary.get("offers"):
        return ["export", name, "--which", max(offers, key=lambda each: each["ratio"])["name"]]
    if len(summary["front"]) > 1:
        return []
    return ["tune", "--name", name, "--budget", longer_budget(summary)]


def baseline_line(summary: Json) -> str:
    """With a project's own flags, which the other builds have too."""
    baseline = summary["baseline"]
    return flag_line(baseline | {"flags": summary.get("project_flags") or baseline["flags"]})


def _best_lines(summary: Json, path: Path) -> list[str]:
    best = summary["best"]
    lines = _block("Best", [flag_line(best, 140), costs(best)])
    lines += _block("Held out", [gain(best["holdout"], summary)] if best["holdout"] else [])
    lines += _block("Cost", [f"It {best['cost']}"] if best.get("cost") else [])
    lines += _block("Shares", [_cut(_share(each)) for each in best["shares"] if each["ratio"]], 3)
    gaining = ", ".join(_cut(part.title, 50) for part in sources_of_gain(summary)[:3])
    lines += _block("Gain", [f"most in {gaining}"] * bool(gaining))
    lines += _block("Each", _part_lines(best.get("parts", {})))
    lines += _block("Build", best["recipe"]["shell"] * ("export" not in best), most=20)
    for label, role in [("No PGO", "without_pgo"), ("Per file", "per_file")]:
        if entry := summary[role]:
            lines += _block(label, [f"{entry['ratio']:.3f}×: {flag_line(entry, 70)}"])
    return lines + _offer_lines(summary) + _block("Binary", [str(path.parent / best["binary"])])


def _part_lines(parts: Json) -> list[str]:
    """The best and the worst, since one that became slower must not be hidden."""
    ranked = sorted(parts.items(), key=lambda item: -item[1]["ratio"])
    lines = [f"{each['ratio']:.3f}×  {_cut(name, 70)}" for name, each in ranked]
    return [*lines[:2], f"… {len(lines) - 3} more", lines[-1]] if len(lines) > 4 else lines


def _offer_lines(summary: Json) -> list[str]:
    offers = summary.get("offers", [])
    said = [
        f"{each['ratio']:.3f}×  --which {each['name']}: {' + '.join(each['levers'])}"
        for each in offers
    ]
    costly = [
        f"{line}, which {each['cost']}" if each["name"] != "all" else line
        for line, each in zip(said, offers, strict=True)
    ]
    return _block("Offers", costly)


def _cut(text: str, width: int = 100) -> str:
    return (
        text
        if len(text) <= width
        else f"{text[: width - 1].rpartition(' ')[0] or text[: width - 1]} …"
    )


def _share(share: Json) -> str:
    loss = f"{share['ratio'] - 1:.1%} worse" if share["ratio"] > 1 else "no loss shown"
    flags = share["flags"]
    names = f"{part_name(flags[:2])} and {len(flags) - 2} more" if flags[4:] else part_name(flags)
    return f"{loss} without {names}"


def part_name(flags: list[str]) -> str:
    return " ".join("PGO" if flag == "pgo" else flag for flag in flags)


def _block(label: str, lines: list[str], most: int = 4) -> list[str]:
    more = f"  (and {len(lines) - most} more)" * (len(lines) > most)
    shown = [*lines[: most - 1], lines[most - 1] + more] if more else lines
    return [f"  {'' if index else label:<10}{line}" for index, line in enumerate(shown)]
