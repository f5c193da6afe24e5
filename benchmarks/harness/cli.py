"""The command line of benchmarks/run."""

import argparse
import json
import os
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

from cases import CASES, overheads

from .case import Setup
from .driver import Driver, DriverError, environment
from .measure import Row, first_result, measure
from .report import Table, cpu_name, means


def parse_arguments() -> argparse.Namespace:
    """Parses and checks the command line."""
    parser = argparse.ArgumentParser(
        description="Times OpenCL drivers against each other, and checks every result.",
        epilog="cases: " + " ".join(CASES),
    )
    add = parser.add_argument
    add("icds", nargs="*", type=Path, metavar="NAME.icd", help="the first is compared to the rest")
    add("--size", choices=["small", "full"], default="full", help="small suits the simulator")
    add("--only", nargs="+", action="extend", default=[], metavar="CASE", help="run only these")
    add("--check-only", action="store_true", help="run each case once, and time nothing")
    add("--json", type=argparse.FileType("w"), metavar="FILE", help="also write every sample here")
    add("--timeout", type=float, default=120, metavar="SECONDS", help="when a driver has hung")
    arguments = parser.parse_intermixed_args()
    # `--only` takes every word after it, the drivers too.
    arguments.icds += [Path(word) for word in arguments.only if word.endswith(".icd")]
    arguments.only = [word for word in arguments.only if not word.endswith(".icd")]
    if not arguments.icds:
        parser.error("name at least one .icd file")
    for icd in arguments.icds:
        if icd.suffix != ".icd" or not icd.is_file():
            parser.error(f"{icd} is not an .icd file")
    for name in arguments.only:
        if name not in CASES:
            parser.error(f"there is no case {name!r}; --help lists them")
    return arguments


def driver_names(icds: list[Path]) -> list[str]:
    """The files' stems, numbered where they are the same."""
    stems = [icd.stem for icd in icds]
    return [
        stem if stems.count(stem) == 1 else f"{stem}#{index}" for index, stem in enumerate(stems, 1)
    ]


def measure_overheads(drivers: list[Driver], small: bool) -> list[Row]:
    """The costs that do not depend on the size of a job."""
    case = overheads.first_result(Setup(small))
    rows = [
        first_result(f"first result, {cache} cache", "first_result", case, drivers)
        for cache in ("cold", "warm")
    ]
    repeats = 5 if small else 300
    return rows + [measure("empty_launch", overheads.empty_launch(), drivers, 3, repeats)]


def compare(drivers: list[Driver], arguments: argparse.Namespace) -> int:
    """Runs the cases and reports on them. Returns the number of failures."""
    small = arguments.size == "small"
    host = f"{cpu_name()}, {len(os.sched_getaffinity(0))} threads"
    print(f"CPU: {host}")
    devices = {}
    for driver in drivers:
        try:
            devices[driver.name] = driver.start()
        except DriverError as error:
            raise DriverError(f"{driver.name} has no usable device: {error}") from None
        print(f"{driver.name}: {devices[driver.name]}")

    table = Table(list(devices), timed=not arguments.check_only)
    table.heading()
    rounds, repeats = (0, 0) if arguments.check_only else (1, 1) if small else (4, 3)
    rows = []
    for name in arguments.only or CASES:
        rows.append(measure(name, CASES[name](Setup(small)), drivers, rounds, repeats))
        table.row(rows[-1])
    table.summary(rows)
    extra = [] if arguments.check_only or arguments.only else measure_overheads(drivers, small)
    for row in extra:
        table.row(row)

    if arguments.json:
        record = {
            "cpu": host,
            "size": arguments.size,
            "devices": devices,
            "cases": [asdict(row) for row in rows],
            "overheads": [asdict(row) for row in extra],
            "speedups": {
                label.strip(): dict(zip(table.rivals, ratios))
                for label, ratios in means(rows).items()
            },
        }
        with arguments.json as file:
            json.dump(record, file, indent=1)
    return sum(outcome.failure is not None for row in rows + extra for outcome in row.outcomes)


def main() -> int:
    """Returns 0 if every result was right, 1 if not, and 2 if the run could not start."""
    arguments = parse_arguments()
    with ExitStack() as stack:
        try:
            drivers = []
            for name, icd in zip(driver_names(arguments.icds), arguments.icds):
                cache = Path(stack.enter_context(tempfile.TemporaryDirectory()))
                drivers.append(Driver(name, environment(icd, cache), arguments.timeout))
                stack.callback(drivers[-1].stop)
            failures = compare(drivers, arguments)
        except (DriverError, OSError, ValueError) as error:
            print(f"benchmarks/run: {error}", file=sys.stderr)
            return 2
    print(f"{failures} FAILED." if failures else "Every result is right.")
    return 1 if failures else 0
