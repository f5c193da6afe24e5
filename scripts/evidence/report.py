"""Sets what Cruller exercised on each part against what Intel's drivers did."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from suites import coverage

# The parts of a generation share their encodings.
GENERATIONS = (("ivb", "byt"), ("hsw",), ("bdw", "chv"), ("skl", "bxt", "kbl", "glk", "cfl"))
PARTS = [part for generation in GENERATIONS for part in generation]
INTEL = ("beignet", "neo")

# The forms that were exercised, by part.
Forms = defaultdict[str, set[str]]


def load(records: Path, drivers: tuple[str, ...]) -> Forms:
    """What the files DRIVER-*.txt say."""
    forms: Forms = defaultdict(set)
    for path in (path for driver in drivers for path in records.glob(f"{driver}-*.txt")):
        for line in coverage.read(path):
            part, _, form = line.partition(" ")
            forms[part].add(form)
    return forms


class Evidence(StrEnum):
    """The nearest that an Intel driver came to a form, best first."""

    PART = "Proven on the part"
    SIGN = "But for signedness"
    GENERATION = "On its generation"
    OTHER = "On another generation"
    NONE = "Nowhere"


def without_signs(form: str) -> str:
    """A form with the same sizes of integers. A conversion depends on its signs."""
    is_typed = form.startswith(("types", "modifier", "immediate", "register"))
    return re.sub(r"\bu([bwdq])\b", r"\1", form) if is_typed and " mov " not in form else form


@dataclass(frozen=True)
class Proof:
    """Cruller's forms on one part."""

    part: str
    evidence: dict[str, Evidence]
    # For each form, the parts on which an Intel driver exercised it.
    where: dict[str, list[str]]

    @classmethod
    def of(cls, part: str, cruller: Forms, intel: Forms) -> "Proof":
        """Compares the records."""
        siblings = next(set(generation) for generation in GENERATIONS if part in generation)
        signless = set(map(without_signs, intel[part]))
        where = {form: [it for it in PARTS if form in intel[it]] for form in sorted(cruller[part])}

        def nearest(form: str, parts: list[str]) -> Evidence:
            if part in parts:
                return Evidence.PART
            if without_signs(form) in signless:
                return Evidence.SIGN
            if siblings.intersection(parts):
                return Evidence.GENERATION
            return Evidence.OTHER if parts else Evidence.NONE

        return cls(part, {form: nearest(form, parts) for form, parts in where.items()}, where)

    def row(self) -> str:
        """Its line of the summary."""
        counts = Counter(self.evidence.values())
        cells = [self.part, len(self.evidence), *(counts[kind] for kind in Evidence)]
        return "| " + " | ".join(map(str, cells)) + " |"

    def listing(self) -> list[str]:
        """A line for each form that is not proven on the part."""
        lines = []
        for form, kind in self.evidence.items():
            notes = [str(kind).lower()] if kind in (Evidence.SIGN, Evidence.NONE) else []
            if kind is not Evidence.PART:
                lines.append(f"{self.part} {form}  [{', '.join(notes + self.where[form])}]")
        return lines


def report(proofs: list[Proof]) -> str:
    """The forms that are not proven, and a table that counts them."""
    columns = ["Part", "Forms used", *Evidence]
    return "\n".join([*(line for proof in proofs for line in proof.listing()), "",
                      f"| {' | '.join(columns)} |", "|---" * len(columns) + "|",
                      *(proof.row() for proof in proofs)])
