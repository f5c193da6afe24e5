"""Sets what Cruller exercised on each part against what Intel's drivers did."""

from collections import Counter, defaultdict
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Proof:
    """Cruller's forms on one part."""

    part: str
    used: set[str]
    # Those that no Intel driver exercised on the part, each with the parts where one did.
    unproven: dict[str, list[str]]

    @classmethod
    def of(cls, part: str, cruller: Forms, intel: Forms) -> "Proof":
        """Compares the records."""
        missing = sorted(cruller[part] - intel[part])
        return cls(part, cruller[part], {form: [other for other in PARTS if form in intel[other]]
                                         for form in missing})

    def row(self) -> str:
        """Its line of the summary."""
        siblings = next(set(generation) for generation in GENERATIONS if self.part in generation)
        where = Counter("generation" if siblings.intersection(parts) else "other" if parts
                        else "nowhere" for parts in self.unproven.values())
        counts = [len(self.used), len(self.used) - len(self.unproven),
                  where["generation"], where["other"], where["nowhere"]]
        return f"| {self.part} | " + " | ".join(map(str, counts)) + " |"

    def listing(self) -> str:
        """A line for each form that is not proven on the part."""
        return "".join(f"{self.part} {form}  [{' '.join(parts) or 'nowhere'}]\n"
                       for form, parts in self.unproven.items())


def report(proofs: list[Proof]) -> str:
    """The forms that are not proven, and a table that counts them."""
    table = ["| Part | Forms that Cruller used | Proven on the part | On another of its generation "
             "| On another generation | Nowhere |", "|---" * 6 + "|"]
    return "".join(proof.listing() for proof in proofs) + "\n" + "\n".join(
        table + [proof.row() for proof in proofs])
