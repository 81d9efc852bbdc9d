"""Settings of subjects that Csmith generates."""

from pydantic import Field

from burnish.config.base import Settings
from burnish.config.values import Seconds, Words


class Csmith(Settings):
    """Random programs from Csmith. Several make a training set."""

    seed: int = Field(
        0, ge=0, description="The first seed; program `i` draws from `seed + 1000 i` on."
    )
    count: int = Field(1, ge=1, le=1000, description="How many programs.")
    largest_of: int = Field(
        5, ge=1, le=500, description="Each is the largest of this many that ends."
    )
    seconds: Seconds = Field(0.02, description="About how long a run should take at `-O0`.")
    options: Words = Field([], description="Arguments for `csmith`.")
