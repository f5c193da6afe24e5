"""What every suite has in common."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Protocol


class SetUpError(Exception):
    """The run cannot start."""


class Status(StrEnum):
    """How a test ended."""

    PASS = "pass"
    # The result is right, but the driver broke one of the simulator's rules on the way.
    RULE = "rule"
    SKIP = "skip"
    FAIL = "fail"
    CRASH = "crash"
    TIMEOUT = "timeout"
    # The simulator abandoned a batch, whatever the test made of that.
    RESET = "reset"


FAILURES = frozenset({Status.FAIL, Status.CRASH, Status.TIMEOUT, Status.RESET})


@dataclass(frozen=True)
class Test:
    """One process."""

    name: str
    command: list[str]
    # The part of the suite that it is counted under.
    group: str
    # Where it has to run, if an empty directory will not do.
    directory: Path | None = None
    # What its standard error has if it did its work. Without that, a pass counts as a skip.
    sign_of_work: str = ""


@dataclass(frozen=True)
class Verdict:
    """What a test's own output says."""

    status: Status
    subtests: dict[str, Status] = field(default_factory=dict)


# Runs a command on the driver under test, and returns its standard output.
Ask = Callable[[list[str]], str]


class Suite(Protocol):
    """A suite is made from its directory, or from None to look in the usual place."""

    # What its programs need in their environment.
    variables: dict[str, str]

    def tests(self, ask: Ask) -> list[Test]:
        """Every test, in the suite's order."""

    def judge(self, test: Test, output: str) -> Verdict:
        """Reads a test's standard output. A test that gives no verdict has failed."""
