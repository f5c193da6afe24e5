"""The simulator's record of what a driver exercised. See docs/proof.md."""

from pathlib import Path

VARIABLE = "CRULLER_SIM_COVERAGE"


def read(path: Path) -> set[str]:
    """The lines of a record, which need not exist."""
    return set(path.read_text().splitlines()) if path.exists() else set()


def merge(path: Path, lines: set[str]) -> None:
    """Adds the lines that a record lacks, with one write, as other runs may share it."""
    new = "".join(f"{line}\n" for line in sorted(lines - read(path)))
    with path.open("ab", buffering=0) as record:
        record.write(new.encode())
