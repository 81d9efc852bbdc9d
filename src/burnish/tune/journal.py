"""What a search has measured. Each binary's samples are a file of their own, and are taken only once."""

from pathlib import Path

from burnish.metrics.samples import Samples
from burnish.toolchain.recipe import Failure
from burnish.tune.experiment import Experiment
from burnish.tune.records import Candidate, Measured, Ran


def generation_of(file: Path) -> int:
    """The generation that one of the journal's files was measured in."""
    return int(file.name.split(".")[1])


class Journal:
    """The folder of what has been measured, by digest and generation."""

    def __init__(self, experiment: Experiment) -> None:
        self.folder = experiment.folder / "measured"
        files = sorted(self.folder.glob("[!.]*.json"), key=generation_of)
        self._latest = {path.name.split(".")[0]: path for path in files}
        self._earliest = {path.name.split(".")[0]: generation_of(path) for path in reversed(files)}

    def is_new_in(self, generation: int, digest: str) -> bool:
        """The answer stays the same while that generation is being measured."""
        return self._earliest.get(digest, generation) >= generation

    def has(self, digest: str, since: int = 0) -> bool:
        return digest in self._latest and generation_of(self._latest[digest]) >= since

    def add(self, digest: str, generation: int, record: Samples | Failure) -> None:
        kind = "failure" if isinstance(record, Failure) else "samples"
        self._latest[digest] = self.folder / f"{digest}.{generation}.{kind}.json"
        record.save(self._latest[digest])

    def entry(self, candidate: Candidate, is_anchor: bool) -> Measured:
        if failure := candidate.program.failure:
            return Measured(candidate=candidate, failure=failure)
        path = self._latest[candidate.program.digest]
        if path.name.endswith(".failure.json"):
            return Measured(candidate=candidate, failure=Failure.load(path), is_anchor=is_anchor)
        return Measured(candidate=candidate, samples=str(path), is_anchor=is_anchor)


def samples_files(ran: Ran) -> list[Path]:
    return [Path(name) for name in dict.fromkeys(entry.samples for entry in ran.entries) if name]
