"""What a check's results rest on, so that the chain runs again when any of it has changed."""

import os
import re
from typing import Self

from burnish.order.frameworks.discovery import listing_inputs
from burnish.order.frameworks.fingerprints import Fingerprints, Stamps
from burnish.order.frameworks.knowledge import Knowledge
from burnish.order.frameworks.properties import inherited_environment
from burnish.records import Record

#: Snakemake gives each job its own values of these.
_SET_BY_SNAKEMAKE = re.compile(r"\$(PATH|PYTHONPATH|TE?MP(DIR)?|\w+_THREADS)")


class CheckedInputs(Record):
    """Files, folders and variables; see `fingerprints`."""

    fingerprints: dict[str, str]
    stamps: Stamps

    @classmethod
    def of(cls, suite: Knowledge) -> Self:
        """What tests write themselves differs after every run, and is left out."""
        written = {path for _, seen in suite.history.footprints(False) for path in seen.outputs}
        written |= set(map(os.path.dirname, written))
        keys = suite.changes.inputs().union(listing_inputs(suite.launch.target, suite.history))
        now = Fingerprints(suite.fingerprints.stamps, suite.environment)
        fingerprints = {
            key: now.of(key)
            for key in keys
            if not _SET_BY_SNAKEMAKE.fullmatch(key) and os.path.realpath(key[1:]) not in written
        }
        return cls(fingerprints=fingerprints, stamps=now.stamps)

    def news(self) -> dict[str, str]:
        """The present fingerprints of those that have changed."""
        now = Fingerprints(self.stamps, inherited_environment())
        return {key: new for key, old in self.fingerprints.items() if (new := now.of(key)) != old}
