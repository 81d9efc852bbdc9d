"""Shows how a run is going: a bar on a terminal, and plain lines elsewhere."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from burnish.cli.workflow import Output
from burnish.files import read_json


def best_so_far(work_folder: Path, since: float) -> tuple[str, dict[str, Any]] | None:
    """The name and the note of the search that reported last, if any has since then."""
    with suppress(OSError):  # A note is removed when its search is confirmed.
        notes = {
            path.stat().st_mtime: path
            for path in work_folder.glob("results/tune/*/best-so-far.json")
        }
        if notes and max(notes) >= since:
            return notes[max(notes)].parent.name, read_json(notes[max(notes)])
    return None


class _Status:
    def __init__(self, work_folder: Path, budget_s: float | None) -> None:
        self.work_folder, self.budget_s, self.began = work_folder, budget_s, time.time()
        self.best, self._earlier_s = "", 0.0

    def update(self, output: Output) -> tuple[float, str]:
        """The share that is done, and the time left in words."""
        elapsed = time.time() - self.began
        if found := best_so_far(self.work_folder, self.began):
            name, note = found
            self.best = f"{name}: best so far {note['ratio']:.3f}× after {note['builds']} builds"
            self._earlier_s = max(self._earlier_s, note["spent_s"] - elapsed)  # A resumed run's.
        if self.budget_s:
            done = min((elapsed + self._earlier_s) / self.budget_s, 0.99)
            left = (1 - done) * self.budget_s
        elif output.done:
            done = output.done / output.total
            left = elapsed * (1 - done) / done
        else:
            return 0, ""
        return done, f"{int(left // 60)}:{int(left % 60):02} left"


@contextmanager
def showing_progress(
    work_folder: Path, budget_s: float | None
) -> Iterator[Callable[[Output], None]]:
    status = _Status(work_folder, budget_s)
    if not sys.stderr.isatty():
        yield _lines(status)
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    columns = (
        TextColumn("{task.fields[rule]:<16}"),
        BarColumn(20),
        TextColumn("{task.description}", markup=False),
    )
    # It is redrawn only when asked to, because drawing takes time from what is being measured.
    with Progress(
        *columns, console=Console(stderr=True), transient=True, auto_refresh=False
    ) as bar:
        task = bar.add_task("", total=1, rule="")

        def watch(output: Output) -> None:
            done, left = status.update(output)
            text = f"{left}  {status.best}"
            if (text, output.rule) != (bar.tasks[0].description, bar.tasks[0].fields["rule"]):
                bar.update(task, completed=done, description=text, rule=output.rule, refresh=True)

        yield watch


def _lines(status: _Status) -> Callable[[Output], None]:
    said: set[str] = set()

    def watch(output: Output) -> None:
        _, left = status.update(output)
        for news in [output.rule, status.best]:
            if news and news not in said:
                said.add(news)
                print(f"{news} ({left})" if left else news, file=sys.stderr, flush=True)

    return watch
