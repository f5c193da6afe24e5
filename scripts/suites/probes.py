"""Cruller's own probes, which make any driver use many forms of instruction."""

import sys
from pathlib import Path

from .suite import Ask, Status, Suite, Test, Verdict

PROGRAM = [sys.executable, "-m", "probes"]


class Probes(Suite):
    """The kernels of `scripts/probes`, each in SIMD8 and in SIMD16."""

    def __init__(self, directory: Path | None) -> None:
        self.variables = {"PYTHONPATH": str(directory or Path(__file__).resolve().parent.parent)}

    def tests(self, ask: Ask) -> list[Test]:
        return [Test(f"{name}@simd{width}", [*PROGRAM, name, str(width)], "all")
                for name in ask(PROGRAM).split() for width in (8, 16)]

    def judge(self, test: Test, output: str) -> Verdict:
        last = (output.splitlines() or [""])[-1]
        return Verdict({"pass": Status.PASS, "skip": Status.SKIP}.get(last, Status.FAIL))
