"""What the page shows of one experiment, whichever chain it is from."""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[object]]


@dataclass(frozen=True)
class Panel:
    """A figure, a table, or both. Each is also written as a file called `name`."""

    name: str
    title: str
    note: str = ""
    svg: str = ""
    table: Table | None = None
    #: The figure's numbers, where they are too many to show.
    data: Table | None = None
    is_wide: bool = False


@dataclass(frozen=True)
class Section:
    chain: str
    name: str
    answer: str
    is_gain: bool
    detail: str = ""
    #: Text to copy, by what it is for. The first is shown open.
    snippets: dict[str, str] = field(default_factory=dict)
    panels: list[Panel] = field(default_factory=list)
    facts: dict[str, str] = field(default_factory=dict)
