"""Prints the results as a table, a row at a time."""

from pathlib import Path
from statistics import geometric_mean

from .measure import Row

LABEL_WIDTH = 28


def cpu_name() -> str:
    """The host processor's name."""
    lines = Path("/proc/cpuinfo").read_text(encoding="utf-8").splitlines()
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, "unknown")


def speedups(row: Row) -> list[float | None]:
    """How many times faster the first driver is than each other, then than the best of them."""
    first, *others = (outcome.best() for outcome in row.outcomes)
    if len(others) > 1:
        others.append(min((time for time in others if time is not None), default=None))
    return [None if first is None or time is None else time / first for time in others]


def means(rows: list[Row]) -> dict[str, list[float | None]]:
    """The geometric mean of each column of speed-ups, over the rows that have one."""
    subsets = {"geometric mean": rows, "  without images": [row for row in rows if not row.images]}
    return {
        label: [
            geometric_mean(known) if (known := [each for each in column if each]) else None
            for column in zip(*map(speedups, subset))
        ]
        for label, subset in subsets.items()
    }


class Table:
    """A column of times for each driver, then the columns of `speedups`."""

    def __init__(self, drivers: list[str], timed: bool) -> None:
        self.drivers = drivers
        self.timed = timed
        self.rivals = drivers[1:] + ["best"] * (len(drivers) > 2) if timed else []
        self.width = max(10, *(len(name) + 5 for name in drivers))

    def line(self, label: str, cells: list[str], ratios: list[float | None]) -> None:
        """Prints one line."""
        cells = cells + ["-" if ratio is None else f"{ratio:.2f}" for ratio in ratios]
        text = "".join(cell.rjust(self.width) for cell in cells)
        print(label.ljust(LABEL_WIDTH) + text, flush=True)

    def heading(self) -> None:
        """Prints the columns' names."""
        if self.rivals:
            print(f"Times in ms; 'vs X' is how many times faster {self.drivers[0]} is than X.")
        self.line(
            "time in ms" if self.timed else "",
            self.drivers + [f"vs {name}" for name in self.rivals],
            [],
        )

    def row(self, row: Row) -> None:
        """Prints a case, and under it the reason for each failure."""
        cells = [
            "FAILED" if each.failure else f"{time * 1e3:.3f}" if (time := each.best()) else "right"
            for each in row.outcomes
        ]
        self.line(row.name, cells, speedups(row) if self.timed else [])
        for driver, outcome in zip(self.drivers, row.outcomes):
            if outcome.failure:
                print(f"    {driver}: {outcome.failure}", flush=True)

    def summary(self, rows: list[Row]) -> None:
        """Prints the geometric means."""
        if self.rivals:
            for label, ratios in means(rows).items():
                self.line(label, [""] * len(self.drivers), ratios)
