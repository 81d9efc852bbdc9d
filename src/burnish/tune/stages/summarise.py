"""Writes what the user takes away: summary.json, the winner's binary, and how to build it."""

import math
import shlex
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from burnish.config import Tune
from burnish.files import remove, replacing, write_text
from burnish.measure.hotspots.inlining import matched
from burnish.measure.statistics import Comparison
from burnish.toolchain.recipe import Build
from burnish.tune.budget import budget_for_rounds, seconds_for
from burnish.tune.confirming import Confirmed
from burnish.tune.experiment import Experiment
from burnish.tune.export.origin import ORIGIN
from burnish.tune.export.shipping import EXPORT
from burnish.tune.levers import at_fault, levers_of
from burnish.tune.objectives import merit
from burnish.tune.records import Baseline, Finalists, Fitness
from burnish.tune.shares import shares_of
from burnish.tune.stages.confirm import Confirmation
from burnish.tune.trying_out import left_out

FORMAT = 1

#: A smaller gain than this would not survive an edit, and is not worth a longer run.
_WORTH_SETTLING = 1.02

_VALUE_NAMES = {
    "time": "time_s",
    "cpu": "cpu_s",
    "memory": "memory_bytes",
    "size": "size_bytes",
    "compile_time": "compile_s",
    "printed": "printed",
}


def summarise(
    experiment: Experiment,
    baseline: Baseline,
    finalists: Finalists,
    confirmation: Confirmation,
    generations: Iterable[Fitness],
) -> dict[str, Any]:
    settings, best = experiment.settings, confirmation.best
    for stale in ["best", "without_pgo", "per_file", "offers", "best-so-far.json"]:
        remove(experiment.home / stale)
    writer, tables = _Writer(experiment, baseline), list(generations)
    doubt = None if best else _doubt(confirmation, experiment, baseline)
    return {
        "format": FORMAT,
        "verdict": "improved" if best else "no gain",
        "conclusive": not doubt,
        "doubt": doubt,
        "objectives": settings.objectives,
        "baseline": writer.describe(confirmation.baseline),
        "best": writer.offer(best or confirmation.baseline, "best")
        | {
            "shares": shares_of(confirmation, finalists.shares, writer.first),
            "recipe": {"shell": confirmation.commands},
        },
        "without_pgo": confirmation.without_pgo
        and writer.offer(confirmation.without_pgo, "without_pgo"),
        "per_file": confirmation.per_file and writer.offer(confirmation.per_file, "per_file"),
        "offers": [
            writer.offer(each, f"offers/{name}") | {"name": name}
            for name, each in confirmation.offers.items()
        ],
        "front": [writer.describe(each) | {"profile": []} for each in confirmation.front],
        "rejected": [
            writer.describe(each) | {"profile": [], "why": _why_rejected(each, settings)}
            for each in confirmation.rejected
        ],
        "findings": [
            finding.model_dump(exclude={"recipe"})
            | {"flags": finding.recipe.flags, "pgo": finding.recipe.pgo}
            for finding in finalists.findings
        ],
        "notes": [*baseline.notes, *_broken_levers(baseline, tables), *confirmation.notes],
        "unchecked": confirmation.unchecked,
        "search": {
            "name": settings.search,
            "seed": settings.seed,
            "budget": experiment.budget.model_dump() | {"time": seconds_for(experiment, baseline)},
            "spent_s": confirmation.spent_s,
            "builds": finalists.builds,
            "folder": experiment.run_key,
            **_history(experiment, tables),
        },
        "hot_files": baseline.hot,
        **_times_spent(baseline, confirmation),
        "project_flags": baseline.project_flags,
        "layouts": confirmation.layouts,
        "machine": baseline.machine,
        "sandbox": settings.sandbox,
        "noise": baseline.noise,
        "confidence": settings.measuring.confidence,
    }


def _doubt(
    confirmation: Confirmation, experiment: Experiment, baseline: Baseline
) -> dict[str, Any] | None:
    """A finalist that may well be better, though its interval does not show it, and what would."""
    first, least = experiment.settings.objectives[0], 1 + experiment.settings.measuring.min_gain
    for result in confirmation.rejected:
        found = result.comparisons.get(first)
        if found and found.low < least and found.ratio > max(least, _WORTH_SETTLING):
            # An interval narrows as the root of the rounds. Twice that many leaves room for bad luck.
            narrowing = (
                math.log(found.ratio / found.low) / math.log(found.ratio / least)
                if found.low
                else 2
            )
            rounds = math.ceil(2 * found.pairs * narrowing**2)
            budget_s = max(budget_for_rounds(rounds, baseline), 1.5 * confirmation.spent_s)
            return _interval(found) | {"rounds": rounds, "budget_s": math.ceil(budget_s)}
    return None


def _why_rejected(result: Confirmed, settings: Tune) -> str:
    if result.failure:
        return result.failure.reason
    for objective, limit in settings.limits.items():
        if result.ratios[objective] * (1 + limit) < 1:
            worse = 1 / result.ratios[objective] - 1
            return f"its {objective} is {worse:.1%} worse, and the limit is {limit:.0%}"
    least = 1 + settings.measuring.min_gain
    if result.comparisons[settings.objectives[0]].low < least:
        return f"its interval reaches below {least:g}"
    return "no gain on the held-out workloads"


def _times_spent(baseline: Baseline, confirmation: Confirmation) -> dict[str, Any]:
    usual, best = confirmation.baseline, confirmation.best or confirmation.baseline
    before, after, absorbed = matched(
        baseline.spent,
        confirmation.spent,
        usual.program.builds[0],
        best.program.builds[0],
        best.ratios.get("time", 1),
    )
    return {
        "time_spent": before.model_dump(exclude={"stacks"}),
        "time_spent_by_best": after.model_dump(exclude={"stacks"}) | {"absorbed": absorbed},
    }


def _broken_levers(baseline: Baseline, tables: list[Fitness]) -> Iterator[str]:
    trials = [trial for table in tables for trial in table.trials if not trial.recipe.compiler]
    levers = levers_of(baseline.spaces[0])
    pulled = [
        ({each.name for each in levers if each.is_in(trial.recipe)}, trial.failure)
        for trial in trials
    ]
    for name, failure in at_fault(pulled).items():
        yield left_out(next(each.title for each in levers if each.name == name), failure)


def _history(experiment: Experiment, generations: Iterable[Fitness]) -> dict[str, Any]:
    first, failures, rows = experiment.settings.objectives[0], Counter[str](), []
    for fitness in generations:
        new = [trial for trial in fitness.trials if not trial.is_anchor]
        failures.update(trial.failure.reason for trial in new if trial.failure)
        sound = [trial for trial in new if merit(trial, experiment.settings) > float("-inf")]
        rows.append(
            {"builds": fitness.builds, "ratios": [round(t.ratios[first], 4) for t in sound]}
        )
    return {"generations": rows, "failures": dict(failures)}


class _Writer:
    def __init__(self, experiment: Experiment, baseline: Baseline) -> None:
        self.experiment, self.baseline = experiment, baseline
        self.first = experiment.settings.objectives[0]

    def describe(self, result: Confirmed) -> dict[str, Any]:
        recipe = result.recipe
        compiler = self.baseline.space_of(recipe).compiler
        costly = [each for each in self.baseline.offers if each.is_in(recipe)]
        comparison = result.comparisons.get(self.first)
        values = {_VALUE_NAMES[name]: value for name, value in result.values.items()}
        return {
            "compiler": compiler.name,
            "compiler_version": f"{compiler.family} {compiler.version}",
            "flags": self.experiment.flags_of(recipe),
            "libs": recipe.libs,
            "pgo": recipe.pgo,
            "levers": [each.title for each in costly],
            "cost": "; ".join(each.cost for each in costly),
            **dict.fromkeys(["time_s", "memory_bytes", "size_bytes"]),
            "files": recipe.only,
            **{
                name: round(value) if name.endswith("_bytes") else value
                for name, value in values.items()
            },
            **(_interval(comparison) if comparison else {}),
            "ratios": {name: _interval(each) for name, each in result.comparisons.items()},
            "parts": {name: _interval(each) for name, each in result.parts.items()},
            "holdout": result.holdout and _interval(result.holdout),
            "failure": result.failure and result.failure.model_dump(),
            "profile": result.profile,
            "reached": result.reached
            and dict(zip(["functions", "of"], result.reached, strict=True)),
        }

    def offer(self, result: Confirmed, role: str) -> dict[str, Any]:
        home = self.experiment.home
        binary = _publish(result.program.builds[0], self.experiment.closing / ORIGIN, home / role)
        return self.describe(result) | {
            "binary": str(binary.relative_to(home)),
            "export": f"{role}/{EXPORT}",
        }


def _interval(comparison: Comparison) -> dict[str, Any]:
    return {
        "ratio": comparison.ratio,
        "interval": [comparison.low, comparison.high],
        "pairs": comparison.pairs,
    }


def _publish(build: Build, origin: Path, folder: Path) -> Path:
    with replacing(folder) as partial:
        for name in ["bin", "lib", EXPORT]:
            if any(Path(build.folder, name).iterdir()):
                shutil.copytree(Path(build.folder, name), partial / name)
        shutil.copy(origin, partial)
    if not any(Path(build.folder, "lib").glob("*.so*")) or ".so" in build.program.name:
        return folder / "bin" / build.program.name
    # Run bare, the program could load the system's copy of its library.
    script = folder / "run"
    write_text(
        script,
        '#!/bin/sh\nhere=$(dirname "$(readlink -f "$0")")\n'
        'export LD_LIBRARY_PATH="$here/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"\n'
        f'exec "$here"/bin/{shlex.quote(build.program.name)} "$@"\n',
    )
    script.chmod(0o755)
    return script
