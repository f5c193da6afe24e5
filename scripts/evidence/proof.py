"""Runs the three drivers on the simulator, and reports what only Cruller exercised."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from suites import coverage
from suites.cli import absolute, positive
from suites.suite import SetUpError

from .report import INTEL, PARTS, Proof, load, report

ROOT = Path(__file__).resolve().parents[2]
SUITES = ("probes", "beignet", "beignet-simd8", "piglit")
# What makes Beignet and Cruller compile for eight channels. NEO has no such switch.
SIMD8 = {"OCL_SIMD_WIDTH": "8", "CRULLER_DEBUG": "simd8"}
WITHOUT_NEO = ("ivb", "byt", "hsw", "chv")
# `scripts/conformance` ends with this if it could not run. Tests that fail only prove nothing.
NOT_RUN = 2


def parse() -> argparse.Namespace:
    """The options."""
    parser = argparse.ArgumentParser(
        description="Lists each form that Cruller uses on a part and that no Intel driver "
        "exercised there in a passing test. In brackets are the parts where one did. "
        "The same command resumes a run that was interrupted.")
    add = parser.add_argument
    add("beignet", nargs="?", type=absolute,
        help="where Beignet and its tests are unpacked, with beignet.icd; "
        "without it nothing runs, and the records are reported as they are")
    add("--neo", type=absolute, default=Path("/etc/OpenCL/vendors/intel.icd"), metavar="FILE",
        help="NEO's .icd (default: %(default)s)")
    add("--build", type=absolute, default=ROOT / "build", metavar="DIR",
        help="where cruller and cruller.icd are (default: build)")
    add("--records", type=absolute, metavar="DIR",
        help="where the records, DRIVER-*.txt, are kept (default: proof in the build)")
    add("--gpu", nargs="+", choices=PARTS, default=PARTS, metavar="NAME", help="only these parts")
    add("--driver", nargs="+", choices=[*INTEL, "cruller"], default=[*INTEL, "cruller"],
        help="run only these drivers")
    add("--suite", nargs="+", choices=SUITES, default=SUITES, help="run only these suites")
    add("--match", default="", metavar="REGEX", help="run only tests with such a name")
    add("--every", type=positive, default=1, metavar="N",
        help="run only each Nth test of Beignet's suite and of piglit")
    add("--jobs", type=positive, default=os.cpu_count() or 1, metavar="N", help="tests at a time")
    args = parser.parse_args()
    args.records = args.records or args.build / "proof"
    return args


def run_suite(args: argparse.Namespace, driver: str, gpu: str, suite: str) -> None:
    """Adds what the passing tests of a suite exercise to the driver's record."""
    icd = {"beignet": args.beignet / "beignet.icd", "neo": args.neo,
           "cruller": args.build / "cruller.icd"}[driver]
    name, _, narrow = suite.partition("-")
    if driver == "neo" and (narrow or gpu in WITHOUT_NEO):
        return
    command = [ROOT / "scripts/conformance", name, *([args.beignet] if name == "beignet" else []),
               "--build", args.build, "--icd", icd, "--gpu", gpu, "--jobs", args.jobs,
               "--every", 1 if suite == "probes" else args.every, f"--match={args.match}",
               "--out", args.records / "runs" / f"{suite}-{driver}-{gpu}",
               *(["--lenient"] if driver in INTEL else [])]
    variables = os.environ | {coverage.VARIABLE: str(args.records / f"{driver}-{gpu}.txt")}
    variables |= SIMD8 if narrow else {}
    print(f"== {suite} with {driver} on {gpu}", file=sys.stderr, flush=True)
    status = subprocess.run([str(word) for word in command], env=variables, stdout=sys.stderr,
                            check=False).returncode
    if not 0 <= status < NOT_RUN:
        raise SetUpError(f"{suite} did not run with {driver} on {gpu}")


def run(args: argparse.Namespace) -> str:
    """Returns the report."""
    for gpu in args.gpu if args.beignet else []:
        args.records.mkdir(parents=True, exist_ok=True)
        for driver in args.driver:
            for suite in args.suite:
                run_suite(args, driver, gpu, suite)
    cruller, intel = load(args.records, ("cruller",)), load(args.records, INTEL)
    proofs = [Proof.of(part, cruller, intel) for part in args.gpu if cruller[part]]
    if not proofs:
        raise SetUpError(f"{args.records} has no record of Cruller on {' or '.join(args.gpu)}")
    return report(proofs)


def main() -> int:
    """Returns the exit status."""
    try:
        print(run(parse()))
    except (SetUpError, OSError) as error:
        print(f"proof: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0
