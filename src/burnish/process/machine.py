"""Facts about the machine that a measurement was taken on."""

import os
import platform
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from burnish.errors import BurnishError


def _processor_facts() -> dict[str, str]:
    first_cpu = Path("/proc/cpuinfo").read_text().split("\n\n")[0]
    return dict(re.findall(r"^(.+?)\s*: (.*)$", first_cpu, re.MULTILINE))


def processor_features() -> set[str]:
    return set(_processor_facts().get("flags", "").split())


@cache
def machine_type() -> str:
    """Equal on machines whose timings may be compared: the processor, not the host's name."""
    facts = _processor_facts()
    model = [
        facts[key] for key in ["cpu family", "model", "CPU implementer", "CPU part"] if key in facts
    ]
    return f"{facts.get('model name', 'CPU')} ({', '.join([platform.machine(), *model])})"


def require_machine(expected: str, results: object) -> None:
    if machine_type() != expected:
        raise BurnishError(
            f"{results} was measured on {expected}, but this job runs on {machine_type()}. "
            "Timings from different machines are not mixed: pin the node type (see the cluster "
            "profile), or move that folder away to measure afresh."
        )


def usable_cores() -> int:
    return len(os.sched_getaffinity(0))


def separate_cores() -> list[int]:
    """One of the usable processors on each physical core, since those that share one slow each other."""
    by_core: dict[str, int] = {}
    for number in sorted(os.sched_getaffinity(0)):
        siblings = Path(f"/sys/devices/system/cpu/cpu{number}/topology/thread_siblings_list")
        by_core.setdefault(siblings.read_text() if siblings.exists() else str(number), number)
    return list(by_core.values())


@contextmanager
def on_core(core: int) -> Iterator[None]:
    """Pins the calling thread alone, and with it the processes that it starts."""
    usable = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [core])
    try:
        yield
    finally:
        os.sched_setaffinity(0, usable)


def l1_instruction_bytes() -> int:
    """The size of the first-level instruction cache; 32 KiB where Linux does not tell."""
    for cache_folder in Path("/sys/devices/system/cpu/cpu0/cache").glob("index*"):
        kind, size = cache_folder / "type", cache_folder / "size"
        if size.exists() and kind.read_text().strip() == "Instruction":
            return int(size.read_text().strip().removesuffix("K")) * 1024
    return 32 * 1024
