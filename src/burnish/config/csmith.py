"""Settings of subjects that Csmith generates."""

from pydantic import Field

from burnish.config.base import Settings


class Csmith(Settings):
    """Random programs from Csmith."""

    seed: int = Field(0, ge=0, description="The first seed tried.")
