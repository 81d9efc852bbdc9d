"""Settings of one `order` experiment."""

from typing import Literal

from pydantic import Field

from burnish.config.base import Settings
from burnish.config.subject import SubjectRef


class Order(Settings):
    """A test suite to run in one process and in a better order."""

    subject: SubjectRef | None = Field(None, description="Default: the subject of the same name.")
    tests: str | None = Field(None, description="The list of tests.")
    coverage: str | None = Field(
        None, description="Coverage made elsewhere, in place of a subject."
    )
    strategy: Literal["auto", "nearest", "shortest", "path"] = Field(
        "auto", description="How to order."
    )
    random_orders: int = Field(2000, ge=0, description="Random orders to time.")
