"""The failures and broken rules whose causes are known."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

from .results import Result
from .suite import FAILURES, SetUpError, Status


@dataclass(frozen=True)
class Entry:
    """An exception. See known.toml for its fields."""

    cause: str
    tests: str = ".*"
    rule: str | None = None
    suite: str | None = None
    drivers: list[str] | None = None
    devices: list[str] | None = None

    def covers(self, name: str) -> bool:
        """Whether it is about this test."""
        return re.fullmatch(self.tests, name) is not None


class Known:
    """The exceptions that hold for one suite, driver and device."""

    def __init__(self, path: Path, suite: str, driver: str, device: str) -> None:
        try:
            tables = tomllib.loads(path.read_text()).get("exception", [])
            entries = [Entry(**table) for table in tables]
            for entry in entries:
                re.compile(entry.tests)
        except (tomllib.TOMLDecodeError, TypeError, re.error) as error:
            raise SetUpError(f"{path}: {error}") from None
        self.entries = [
            entry for entry in entries
            if entry.suite in (None, suite)
            and driver in (entry.drivers or [driver]) and device in (entry.devices or [device])
        ]

    def causes(self, result: Result) -> list[str]:
        """Why a test failed, or why it broke each of its rules; nothing if any is unexplained."""
        entries = [entry for entry in self.entries if entry.covers(result.name)]
        if result.status in FAILURES:
            return [entry.cause for entry in entries if entry.rule is None][:1]
        causes = [
            next((entry.cause for entry in entries if entry.rule and entry.rule in finding), "")
            for finding in result.findings
        ]
        return sorted(set(causes)) if all(causes) else []

    def is_outdated(self, result: Result) -> bool:
        """Whether a test that is listed as failing has passed."""
        return result.status in (Status.PASS, Status.RULE) and any(
            entry.rule is None and entry.covers(result.name) for entry in self.entries)
