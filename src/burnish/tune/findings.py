"""Explains a summary: where the gain came from, what the user should know, and what to try next.

A summary of the first release lacks most of what this reads, and then gets less said about it.
"""

import math
from collections import defaultdict
from typing import Any, NamedTuple

Json = dict[str, Any]

OTHER_FUNCTIONS, OTHER_LIBRARIES = "other functions", "other libraries"

#: A part of the time that is worth advice of its own.
_LARGE = 0.2
#: A smaller part of the time gets no row and no name.
_VISIBLE = 0.005
#: So few builds try the large levers, and hardly a single flag.
_FEW_BUILDS = 8
#: The kernel's share comes from its own accounts, which it keeps only at each tick of its clock.
_SAMPLES_A_TICK = 10


class Part(NamedTuple):
    """As shares of the baseline's time, so that the parts before sum to 1, and after to 1 / ratio."""

    name: str
    before: float
    after: float
    is_in_reach: bool
    #: The functions that the tuned build has inlined here, with their parts of `before`.
    inlined: dict[str, float] = {}
    #: A change of this size can come from sampling alone.
    doubt: float = 0

    @property
    def gain(self) -> float:
        """0 where the samples cannot tell it from none."""
        gain = self.before - self.after
        return gain if abs(gain) >= max(self.doubt, _VISIBLE) else 0

    @property
    def title(self) -> str:
        return f"{self.name} + {len(self.inlined)} inlined" if self.inlined else self.name


def time_by_part(summary: Json, most: int) -> list[Part]:
    """The `most` largest functions, then the others as one, and then what no flag can reach."""
    before = summary.get("time_spent") or {}
    if not before.get("samples"):
        return []
    after = _latest_time_spent(summary)
    if times_itself(summary):
        before = after = after | {"absorbed": {}}
    scale = 1 if after is before else 1 / summary["best"]["ratios"]["time"]["ratio"]

    def part(name: str, first: float, then: float, key: str, inlined: dict[str, float]) -> Part:
        variance = (_SAMPLES_A_TICK if name == "the kernel" else 1) * sum(
            size**2 * abs(share * (1 - share)) / spent["samples"]
            for size, share, spent in [(1, first, before), (scale, then, after)]
        )
        return Part(name, first, scale * then, key == "functions", inlined, 2 * math.sqrt(variance))

    def parts(key: str, rest: str, most: int, absorbed: Json) -> list[Part]:
        first, then = (defaultdict[str, float](float, each[key]) for each in (before, after))
        for host, inlined in absorbed.items():
            for name, share in inlined.items():
                first[name] -= share
                first[host] += share
        names = sorted({**first, **then}, key=lambda name: -max(first[name], scale * then[name]))
        shown = [name for name in names[:most] if max(first[name], scale * then[name]) >= _VISIBLE]
        others = [sum(each[name] for name in names[len(shown) :]) for each in (first, then)]
        return [
            part(name, first[name], then[name], key, absorbed.get(name, {})) for name in shown
        ] + [part(rest, others[0], others[1], key, {})] * (max(others) > 1e-9)

    return parts("functions", OTHER_FUNCTIONS, most, after.get("absorbed", {})) + parts(
        "out_of_reach", OTHER_LIBRARIES, 4, {}
    )


def times_itself(summary: Json) -> bool:
    """Such a program tends to give faster code more to do, so its shares say nothing of gains."""
    return bool(summary["best"].get("parts")) or summary["objectives"][0] == "printed"


def _latest_time_spent(summary: Json) -> Json:
    tuned: Json = summary.get("time_spent_by_best", {})
    return tuned if tuned.get("samples") else summary["time_spent"]


def sources_of_gain(summary: Json) -> list[Part]:
    """The functions that have clearly become faster, by the time that they save."""
    parts = time_by_part(summary, most=20)
    gaining = [part for part in parts if part.is_in_reach and part.name != OTHER_FUNCTIONS]
    return sorted((part for part in gaining if part.gain > 0), key=lambda part: -part.gain)


def notes_of(summary: Json) -> list[str]:
    notes = [
        f"`{line}` gave no output to compare; check it with another --run or a --test"
        for line in summary.get("unchecked", [])
    ]
    if reached := summary["best"].get("reached"):
        ran, total = reached["functions"], reached["of"]
        notes.append(f"Training ran {ran} of {total} functions ({ran / max(total, 1):.0%})")
    if (
        summary["verdict"] == "improved"
        and summary.get("layouts") == 1
        and summary["best"]["ratio"] < 1.1
        and summary["objectives"][0] in ("time", "cpu", "printed")
    ):
        notes.append(
            "The budget allowed only one layout of the code, and an edit can undo a gain this small"
        )
    return [*summary.get("notes", []), *notes]


def longer_budget(summary: Json) -> str:
    """One that would settle a doubt, or else give the search three times as long."""
    doubt = summary.get("doubt")
    seconds = doubt["budget_s"] if doubt else 3 * summary["search"]["spent_s"]
    return f"{max(1, math.ceil(seconds / 60))}m"


def what_to_try(summary: Json) -> list[str]:
    """The most promising first."""
    ideas = []
    if doubt := summary.get("doubt"):
        budget = f"--budget {longer_budget(summary)}"
        ideas.append(f"{doubt['rounds']} rounds (measuring.confirm_runs) would settle it: {budget}")
    ideas += [
        f"Take the offer '{each['name']}', if its cost is acceptable"
        for each in summary.get("offers", [])[:1]
    ]
    parts = time_by_part(summary, most=20)
    whole = sum(part.after for part in parts)
    named = [part for part in parts if part.name not in (OTHER_FUNCTIONS, OTHER_LIBRARIES)]
    for rank, part in enumerate(sorted(named, key=lambda each: -each.after)):
        if part.after >= _LARGE * whole or not rank:
            where = part.title + _busiest_in(part.name, _latest_time_spent(summary))
            ideas.append(
                f"{part.after / whole:.0%} of the time is still in {where}: {_advice(part)}"
            )
    search = summary["search"]
    if search["builds"] < _FEW_BUILDS and search["budget"].get("time") and not doubt:
        ideas.append(
            f"Only {search['builds']} builds fitted the budget; "
            f"`burnish tune --budget {longer_budget(summary)}` goes on from there"
        )
    elif _was_still_gaining(search["generations"]):
        ideas.append(
            "The search was still gaining at its end; a larger --budget goes on from there"
        )
    reached = summary["best"].get("reached")
    if reached and reached["functions"] < reached["of"] / 4:
        ideas.append("Most functions were never trained; add a --run for each kind of real use")
    return ideas


def _busiest_in(library: str, spent: Json) -> str:
    shares = list(spent.get("in_libraries", {}).get(library, {}).items())[:3]
    named = ", ".join(f"{name} {share:.0%}" for name, share in shares if share >= 0.02)
    return named and f" ({named})"


def _advice(part: Part) -> str:
    if part.inlined:
        return "add -g to the build, to see the time of each"
    if part.is_in_reach:
        return "that is where an edit can gain"
    if part.name == "the kernel":
        return "look for small reads and writes, or memory that is mapped again and again"
    if part.name == "waiting":
        return "look for sleeps, locks and slow input"
    if part.name.startswith(("libc.", "libstdc++", "libm.")):
        return "look for needless calls to allocate, copy, compare or format"
    return "build that from source as part of the project, and it is tuned too"


def _was_still_gaining(generations: list[Json]) -> bool:
    bests = [max(each["ratios"], default=0) for each in generations]
    return len(bests) > 2 and bests[-1] > 1.02 * max(1, *bests[:-1])
