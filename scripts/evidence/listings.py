"""Runs Beignet's tests with its listings on, and compares those with the simulator's trace."""

import argparse
import asyncio
import re
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from harness.driver import environment
from suites.beignet import Beignet
from suites.cli import absolute, pattern, positive
from suites.runner import Runner
from suites.suite import SetUpError

from .syntax import beignet_words, cruller_words

ROOT = Path(__file__).resolve().parents[2]
NOT_DECODED = "Cruller cannot decode it"
GPUS = ("ivb", "byt")

# Each instruction's text, by its offset in bytes.
Listing = dict[int, str]


def beignet_listings(output: str) -> list[Listing]:
    """The kernels that Beignet compiled. It counts offsets in qwords."""
    bodies = re.findall(r"disassemble begin:\n(.*?)disassemble end", output, re.DOTALL)
    line = re.compile(r"^ +\( *(\d+)\) +([^;]*;)", re.MULTILINE)
    return [{int(at) * 8: " ".join(text.split()) for at, text in line.findall(body)}
            for body in bodies]


def traced_listings(errors: str) -> dict[str, Listing]:
    """The kernels that ran, by their hashes."""
    kernels: dict[str, Listing] = {}
    line = re.compile(r"^cruller sim: kernel (\w+)\+(0x\w+)(?:: +(.*))?$", re.MULTILINE)
    for name, at, text in line.findall(errors):
        kernels.setdefault(name, {})[int(at, 16)] = text or NOT_DECODED
    return kernels


@dataclass
class Comparison:
    """What has been compared so far."""

    kernels: set[str] = field(default_factory=set)
    unlisted: set[str] = field(default_factory=set)
    instructions: int = 0
    differences: int = 0

    def add(self, test: str, output: str, errors: str) -> None:
        """Compares each new kernel of a test with the listing that is most like it."""
        theirs = beignet_listings(output)
        for name, ours in traced_listings(errors).items():
            # The kernels that Beignet copies and fills with come compiled, and have no listing.
            candidates = [it for it in theirs if ours.keys() <= it.keys()
                          and len(it) - len(ours) <= 16]
            if name in self.kernels or name in self.unlisted:
                continue
            if not candidates:
                self.unlisted.add(name)
                if NOT_DECODED in ours.values():
                    self.differences += 1
                    print(f"{test}, kernel {name}+{max(ours):#x}: {NOT_DECODED}")
                continue
            self.kernels.add(name)
            self.instructions += len(ours)
            for at, text, other in min((self.compare(ours, it) for it in candidates), key=len):
                self.differences += 1
                print(f"{test}, kernel {name}+{at:#x}:\n  Cruller: {text}\n  Beignet: {other}")

    def compare(self, ours: Listing, theirs: Listing) -> list[tuple[int, str, str]]:
        """The instructions that differ."""
        return [(at, text, theirs[at]) for at, text in ours.items()
                if cruller_words(text) != beignet_words(theirs[at])]


def parse() -> argparse.Namespace:
    """The options."""
    parser = argparse.ArgumentParser(
        description="Compares what Cruller decodes from Beignet's kernels with Beignet's own "
        "listings of them. The exit status is 0 if no instruction differs.")
    add = parser.add_argument
    add("beignet", type=absolute, help="where Beignet and its tests are unpacked, with beignet.icd")
    add("--build", type=absolute, default=ROOT / "build", metavar="DIR",
        help="where cruller is (default: build)")
    add("--gpu", choices=GPUS, default="ivb", help="the simulated GPU (default: ivb)")
    add("--match", type=pattern, default="", metavar="REGEX", help="only tests with such a name")
    add("--every", type=positive, default=1, metavar="N", help="only each Nth of those")
    return parser.parse_args()


def run(args: argparse.Namespace, cache: Path) -> Comparison:
    """Whether the tests pass does not matter here."""
    suite, comparison = Beignet(args.beignet), Comparison()
    variables = environment(args.beignet / "beignet.icd", cache) | suite.variables
    variables |= {"OCL_OUTPUT_ASM": "1", "OCL_IGNORE_SELF_TEST": "1",
                  "CRULLER_SIM_TRACE": "kernels"}
    variables.pop("DISPLAY", None)
    simulator = [str(args.build / "cruller"), "sim", "--gpu", args.gpu, "--lenient", "--"]
    runner = Runner(simulator, variables, timeout=60)
    tests = [test for test in suite.tests(runner.ask) if args.match.search(test.name)]
    for test in tests[::args.every]:
        ending = asyncio.run(runner.execute(test.command))
        comparison.add(test.name, ending.output, ending.errors)
    if not comparison.kernels:
        raise SetUpError("no kernel was both listed and run")
    return comparison


def main() -> int:
    """Returns the exit status."""
    try:
        with tempfile.TemporaryDirectory() as cache:
            found = run(parse(), Path(cache))
    except (SetUpError, OSError) as error:
        print(f"listings: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    print(f"{found.differences} of {found.instructions} instructions differ, "
          f"in {len(found.kernels)} kernels; {len(found.unlisted)} more had no listing")
    return int(found.differences > 0)
