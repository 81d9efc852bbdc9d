"""Settings of the containers that candidates run in and the server that samples go to."""

from pydantic import Field

from burnish.config.base import Settings


class Docker(Settings):
    """How `sandbox: docker` runs candidates."""

    image: str | None = Field(None, description="Default: built from the binary's own libraries.")


class InfluxDB(Settings):
    """The server that samples are written to and fitness is queried from."""

    url: str = Field(description="Such as `http://127.0.0.1:8086`.")
