"""The command line of benchmarks/run."""

import argparse
import json
import os
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

from cases import CASES

from .case import Setup
from .compiling import compiling
from .driver import Driver, DriverError, environment
from .enqueueing import enqueueing
from .measure import Row, measure
from .model import GPU, model, saved_samples
from .native import native
from .overheads import overheads
from .report import Table, cpu_name, means
from .scaling import scaling
from .sheet import Plan

SHEETS = {
    take.__name__: take for take in (overheads, enqueueing, native, scaling, compiling, model)
}
MEASURES = ["kernels", *SHEETS]


def parse_arguments() -> argparse.Namespace:
    """Parses and checks the command line."""
    parser = argparse.ArgumentParser(
        description="Times OpenCL drivers against each other, and checks every result.",
        epilog=f"measures: {' '.join(MEASURES)} all. cases: {' '.join(CASES)}",
    )
    add = parser.add_argument
    add("icds", nargs="*", type=Path, metavar="NAME.icd", help="the first is compared to the rest")
    add("--measure", nargs="+", action="extend", default=[], metavar="WHAT", help="see below")
    add("--size", choices=["small", "full"], default="full", help="small suits the simulator")
    add("--only", nargs="+", action="extend", default=[], metavar="CASE", help="run only these")
    add("--check-only", action="store_true", help="run each case once, and time nothing")
    add("--json", type=argparse.FileType("w"), metavar="FILE", help="also write every sample here")
    add("--peers", type=Path, metavar="FILE", help="for the model: an earlier --json")
    add("--timeout", type=float, default=120, metavar="SECONDS", help="when a driver has hung")
    arguments = parser.parse_intermixed_args()
    # These options take every word after them, the drivers too.
    for words in (arguments.measure, arguments.only):
        arguments.icds += [Path(word) for word in words if word.endswith(".icd")]
        words[:] = [word for word in words if not word.endswith(".icd")]
    if not arguments.icds:
        parser.error("name at least one .icd file")
    for icd in arguments.icds:
        if icd.suffix != ".icd" or not icd.is_file():
            parser.error(f"{icd} is not an .icd file")
    for name in arguments.only:
        if name not in CASES:
            parser.error(f"there is no case {name!r}; --help lists them")
    for name in arguments.measure:
        if name not in [*MEASURES, "all"]:
            parser.error(f"there is no measure {name!r}; --help lists them")
    if "all" in arguments.measure:
        arguments.measure = [name for name in MEASURES if name != "model" or GPU in os.environ]
    elif not arguments.measure:
        brief = arguments.check_only or arguments.only
        arguments.measure = ["kernels"] if brief else ["kernels", "overheads"]
    if arguments.check_only and set(arguments.measure) != {"kernels"}:
        parser.error("--check-only applies only to the kernels")
    if "model" in arguments.measure and GPU not in os.environ:
        parser.error("the model needs a simulated GPU: run this under `cruller sim`")
    if arguments.peers and "model" not in arguments.measure:
        parser.error("--peers applies only to the model")
    return arguments


def driver_names(icds: list[Path]) -> list[str]:
    """The files' stems, numbered where they are the same."""
    stems = [icd.stem for icd in icds]
    return [
        stem if stems.count(stem) == 1 else f"{stem}#{index}" for index, stem in enumerate(stems, 1)
    ]


def measure_kernels(plan: Plan, table: Table) -> list[Row]:
    """Runs the cases, and prints each as it ends."""
    table.heading()
    rounds, repeats = (plan.rounds(4), plan.rounds(3)) if table.timed else (0, 0)
    rows = []
    for name in plan.only or CASES:
        rows.append(measure(name, CASES[name](Setup(plan.small)), plan.drivers, rounds, repeats))
        table.row(rows[-1])
    table.summary(rows)
    return rows


def compare(plan: Plan, arguments: argparse.Namespace) -> int:
    """Takes the measures and reports on them. Returns the number of failures."""
    host = f"{cpu_name()}, {len(os.sched_getaffinity(0))} threads"
    print(f"CPU: {host}")
    devices = {}
    for driver in plan.drivers:
        try:
            devices[driver.name] = driver.start()
        except DriverError as error:
            raise DriverError(f"{driver.name} has no usable device: {error}") from None
        print(f"{driver.name}: {devices[driver.name]}")

    table = Table(list(devices), timed=not arguments.check_only)
    rows = measure_kernels(plan, table) if "kernels" in arguments.measure else []
    sheets = {}
    for name, take in SHEETS.items():
        if name in arguments.measure:
            # A driver that is not quite idle must not slow the next measure.
            for driver in plan.drivers:
                driver.stop()
            sheets[name] = take(plan)
            print(f"\n{sheets[name].markdown()}", flush=True)

    if arguments.json:
        record = {
            "cpu": host,
            "simulated": os.environ.get(GPU),
            "size": arguments.size,
            "devices": devices,
            "cases": [asdict(row) for row in rows],
            "measures": {name: asdict(sheet) for name, sheet in sheets.items()},
            "speedups": {
                label.strip(): dict(zip(table.rivals, ratios))
                for label, ratios in means(rows).items()
            },
        }
        with arguments.json as file:
            json.dump(record, file, indent=1)
    wrong = sum(outcome.failure is not None for row in rows for outcome in row.outcomes)
    return wrong + sum(len(sheet.failures) for sheet in sheets.values())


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
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            plan = Plan(drivers, arguments.size == "small", arguments.only, scratch)
            if arguments.peers:
                plan.saved = saved_samples(arguments.peers, os.environ[GPU], arguments.size)
            failures = compare(plan, arguments)
        except (DriverError, OSError, ValueError) as error:
            print(f"benchmarks/run: {error}", file=sys.stderr)
            return 2
    print(f"{failures} FAILED." if failures else "Every result is right.")
    return 1 if failures else 0
