"""Runs the same launches with each driver on the simulator, and compares the decoded batches.

A driver's batches are reduced to a set of facts: its commands, the fields of commands and state
that are not zero, its register writes, and the flushes on either side of each command.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness.driver import environment
from suites.cli import absolute
from suites.suite import SetUpError

from .proof import ROOT, WITHOUT_NEO
from .report import PARTS

EXPLANATIONS = ROOT / "src/drivers/intel/differences.toml"
LINE = re.compile(
    r"cruller sim: (?:(0x[0-9a-f]+): |(?:surface|sampler) \d+: )?([A-Z0-9_]{7,})\b(.*)")
# Where a driver puts things, and how its compiler shapes a kernel, is its own affair. Of such a
# field it only counts that it is set.
OWN_AFFAIR = re.compile(
    r".*(address|_base|pointer|start|length|_count|_mask|immediate_data|qpitch)"
    r"|width|height|depth|pitch|thread_width|threads_in_group|simd_size|dimension_."
    r"|per_thread_scratch_space|curbe_allocation_size|bindless_surface_states")
# These come between any two commands, and are described by what they do for their neighbours.
FLUSHES = ("PIPE_CONTROL", "MEDIA_STATE_FLUSH")


@dataclass(frozen=True)
class Explanation:
    """Why Cruller does without what an Intel driver programs."""

    facts: list[str]
    reason: str
    drivers: tuple[str, ...] | list[str] = ("beignet", "neo")
    parts: tuple[str, ...] | list[str] = tuple(PARTS)

    def covers(self, driver: str, part: str, fact: str) -> bool:
        """`facts` are regular expressions."""
        return (driver in self.drivers and part in self.parts
                and any(re.fullmatch(pattern, fact) for pattern in self.facts))


def field_facts(name: str, fields: dict[str, str]) -> Iterator[str]:
    """The facts in one command or piece of state."""
    if name == "MI_LOAD_REGISTER_IMM":
        yield f"register {fields['register']}={int(fields.get('data', '0')):#x}"
        return
    yield name
    for field, value in fields.items():
        is_plain = value == "true" or OWN_AFFAIR.fullmatch(field)
        yield f"{name} {field}" if is_plain else f"{name} {field}={value}"


def facts(trace: str) -> set[str]:
    """The facts in what `CRULLER_SIM_TRACE=batches` printed."""
    found: set[str] = set()
    previous, flushes = "the start", set[str]()
    for match in filter(None, map(LINE.match, trace.splitlines())):
        is_command, name = match[1] is not None, match[2]
        fields = dict(re.findall(r"(\w+)=(\S+)", match[3]))
        own = set(field_facts(name, fields))
        found |= own
        if name in FLUSHES:
            flushes |= own
        elif is_command:
            subject = f"register {fields['register']}" if name == "MI_LOAD_REGISTER_IMM" else name
            found |= {f"before {subject}: {flush}" for flush in flushes}
            found |= {f"after {previous}: {flush}" for flush in flushes}
            previous, flushes = "the start" if name == "MI_BATCH_BUFFER_END" else subject, set()
    return found


def trace(build: Path, icd: Path, part: str, is_intels: bool) -> str:
    """Runs the launches, and returns the decoded batches."""
    command = [str(build / "cruller"), "sim", "--gpu", part, *(["--lenient"] if is_intels else []),
               "--", sys.executable, "-P", str(Path(__file__).with_name("launches.py"))]
    with tempfile.TemporaryDirectory(prefix="batches-") as cache:
        variables = environment(icd, Path(cache)) | {
            "CRULLER_SIM_TRACE": "batches", "CRULLER_DEVICES": "gpu", "CRULLER_SELF_TEST": "off"}
        # Beignet would ask the X server for the device.
        variables.pop("DISPLAY", None)
        run = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
    if run.returncode != 0 or "GPGPU_WALKER" not in run.stderr:
        raise SetUpError(f"the launches fail with {icd} on {part}:\n{run.stderr[-2000:]}")
    return run.stderr


def parse() -> argparse.Namespace:
    """The options."""
    parser = argparse.ArgumentParser(
        description="Lists what Beignet and NEO program and Cruller does not, for the same "
        f"launches. Fails unless {EXPLANATIONS.relative_to(ROOT)} explains all of it.")
    add = parser.add_argument
    add("beignet", nargs="?", type=absolute,
        help="where Beignet is unpacked, with beignet.icd; without it only NEO is compared")
    add("--neo", type=absolute, default=Path("/etc/OpenCL/vendors/intel.icd"), metavar="FILE",
        help="NEO's .icd (default: %(default)s)")
    add("--build", type=absolute, default=ROOT / "build", metavar="DIR",
        help="where cruller and cruller.icd are (default: build)")
    add("--gpu", nargs="+", choices=PARTS, default=PARTS, metavar="NAME", help="only these parts")
    add("--keep", type=absolute, metavar="DIR", help="save the decoded batches, as DRIVER-PART.txt")
    add("--verbose", action="store_true", help="list the explained differences too")
    return parser.parse_args()


def compare(args: argparse.Namespace) -> int:
    """Prints the differences, and returns how many faults there are in their explanations."""
    entries = tomllib.loads(EXPLANATIONS.read_text())["difference"]
    explanations = [Explanation(**entry) for entry in entries]
    unused, faults, compared = list(explanations), 0, 0

    def facts_of(driver: str, icd: Path, part: str) -> set[str]:
        text = trace(args.build, icd, part, driver != "cruller")
        if args.keep:
            args.keep.mkdir(parents=True, exist_ok=True)
            (args.keep / f"{driver}-{part}.txt").write_text(text)
        return facts(text)

    for part in args.gpu:
        peers = {"beignet": args.beignet / "beignet.icd"} if args.beignet else {}
        peers |= {} if part in WITHOUT_NEO else {"neo": args.neo}
        ours = facts_of("cruller", args.build / "cruller.icd", part) if peers else set()
        for driver, icd in peers.items():
            theirs, unexplained = facts_of(driver, icd, part), 0
            for fact in sorted(theirs - ours):
                reasons = [it for it in explanations if it.covers(driver, part, fact)]
                unused = [it for it in unused if it not in reasons]
                unexplained += not reasons
                if args.verbose or not reasons:
                    print(f"{part} {driver}: {fact}: "
                          + (" ".join(reasons[0].reason.split()) if reasons else "UNEXPLAINED"))
            print(f"{part} {driver}: {len(theirs)} facts, {len(theirs & ours)} shared, "
                  f"{len(theirs - ours) - unexplained} explained, {unexplained} unexplained",
                  flush=True)
            faults, compared = faults + unexplained, compared + 1
    if not compared:
        raise SetUpError("NEO serves none of these parts; name Beignet's directory")
    for explanation in unused if args.beignet and set(args.gpu) == set(PARTS) else []:
        print(f"no difference is left for the explanation of {explanation.facts}")
        faults += 1
    return faults


def main() -> int:
    """Returns the exit status."""
    try:
        return 1 if compare(parse()) else 0
    except (SetUpError, OSError) as error:
        print(f"batches: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
