"""Csmith's random programs, as subjects that run long enough to time."""

import math
import re
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from burnish.config import Subject
from burnish.config.csmith import Csmith
from burnish.errors import BurnishError
from burnish.files import digest, read_json, write_json, write_text
from burnish.process.machine import usable_cores
from burnish.process.shell import Shell, open_shell

#: Kept outside the cache: how often a program repeats was measured, and results rest on it.
FOLDER = Path("results/csmith")
DRIVER = Path(__file__).with_name("csmith_driver.c")

_SEEDS_A_PROGRAM = 1000
#: A Csmith program ends within a few milliseconds, or never.
_PATIENCE_SECONDS = 0.3
_TRIAL_REPEATS = 21


def members(subject: Subject) -> list[Subject]:
    """The subject itself or, for Csmith, each of its programs, generated on first use."""
    if not (settings := subject.csmith):
        return [subject]
    seeds = [settings.seed + index * _SEEDS_A_PROGRAM for index in range(settings.count)]
    folders = [
        FOLDER / digest(seed, settings.model_dump(exclude={"seed", "count"})) for seed in seeds
    ]
    missing = [
        (seed, folder) for seed, folder in zip(seeds, folders, strict=True) if not _is_made(folder)
    ]
    if missing:
        with open_shell() as shell, ThreadPoolExecutor(usable_cores()) as pool:
            list(pool.map(lambda each: _make(settings, each[0], each[1], shell), missing))
    return [_as_subject(subject, folder) for folder in folders]


def _is_made(folder: Path) -> bool:
    return (folder / "program.json").exists()


def _as_subject(subject: Subject, folder: Path) -> Subject:
    return subject.model_copy(
        update={
            "csmith": None,
            "base": str(folder),
            "sources": ["program.c"],
            "flags": [*subject.own_flags, "-w", f"-I{_headers()}"],
            "run": [f"{{exe}} {read_json(folder / 'program.json')['repeats']}"],
        }
    )


def _headers() -> Path:
    program = shutil.which("csmith")
    found = (
        sorted(Path(program).resolve().parents[1].glob("include/csmith*/csmith.h"))
        if program
        else []
    )
    if not found:
        raise BurnishError("Csmith or its headers are missing (Debian: csmith and libcsmith-dev)")
    return found[-1].parent


def _make(settings: Csmith, first_seed: int, folder: Path, shell: Shell) -> None:
    source, program = folder.resolve() / "program.c", shell.folder / folder.name
    for seed, text in _largest_first(settings, first_seed, shell):
        write_text(source, repeatable(text))
        compiler = ["cc", "-O0", "-w", f"-I{_headers()}", str(source), "-o", str(program)]
        shell.run(compiler).require(f"compiling Csmith's program {seed}")
        once = shell.run([program, "1"], seconds=_PATIENCE_SECONDS)
        if once.outcome.succeeded:
            many = shell.run([program, str(_TRIAL_REPEATS)])
            if many.outcome.succeeded and many.text == once.text:
                repeats = _repeats_for(settings.seconds, program, shell)
                facts = {"seed": seed, "lines": text.count("\n"), "repeats": repeats}
                write_json(folder / "program.json", facts)
                return
    raise BurnishError(f"none of Csmith's programs from seed {first_seed} on ends")


def _largest_first(settings: Csmith, first_seed: int, shell: Shell) -> Iterator[tuple[int, str]]:
    _headers()
    for start in range(first_seed, first_seed + _SEEDS_A_PROGRAM, settings.largest_of):
        texts = {
            seed: shell.run(
                ["csmith", "--seed", str(seed), "--no-argc", *settings.options]
            ).require("csmith")
            for seed in range(start, start + settings.largest_of)
        }
        yield from sorted(texts.items(), key=lambda item: -len(item[1]))


def _repeats_for(seconds: float, program: Path, shell: Shell) -> int:
    repeats = 1
    while (took := shell.run([program, str(repeats)]).outcome.cpu_s) < max(seconds / 2, 0.004):
        repeats *= 2
    return math.ceil(repeats * seconds / took)


def repeatable(program: str) -> str:
    """The program with its `main` renamed, and a driver that runs its body again and again."""
    head, main = re.split(r"^int main\b", program, flags=re.MULTILINE)
    body = "static void body(void) { func_1(); }\nstatic void (*volatile run_body)(void) = body;"
    main = main.replace("func_1();", "run_body();")
    return f"{head}{body}\nstatic int program{main}\n{DRIVER.read_text()}"
