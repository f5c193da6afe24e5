"""A run's directory: its settings, each test's output, and the results so far."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from urllib.parse import quote

from .suite import SetUpError, Status


@dataclass(frozen=True)
class Result:
    """What became of one test."""

    name: str
    status: Status
    seconds: float
    # How many of its subtests ended in each way. A test without any counts as one.
    subtests: dict[str, int]
    # The simulator's rules that it broke, and the causes of GPU resets.
    findings: list[str]


class Store:
    """Results are appended as they come, and a test's last one counts."""

    def __init__(self, directory: Path, settings: dict[str, str]) -> None:
        self.directory = directory
        self.journal = directory / "results.jsonl"
        (directory / "logs").mkdir(parents=True, exist_ok=True)
        saved = directory / "settings.json"
        if not saved.exists():
            saved.write_text(json.dumps(settings, indent=2) + "\n")
        elif json.loads(saved.read_text()) != settings:
            raise SetUpError(f"{directory} holds a run with other settings; choose another --out")
        self.results: dict[str, Result] = {}
        text = self.journal.read_text() if self.journal.exists() else ""
        *lines, unfinished = text.split("\n")
        if unfinished:
            self.journal.write_text(text.removesuffix(unfinished))
        for fields in map(json.loads, lines):
            self.results[fields["name"]] = Result(**fields | {"status": Status(fields["status"])})

    def log(self, name: str) -> Path:
        """The file for a test's output."""
        return self.directory / "logs" / f"{quote(name, safe='@')}.txt"

    def add(self, result: Result) -> None:
        """Records a result."""
        self.results[result.name] = result
        with self.journal.open("a") as journal:
            journal.write(json.dumps(asdict(result)) + "\n")
