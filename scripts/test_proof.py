#!/usr/bin/python3
"""Checks the report of proof and its probes, with NEO and the Cruller in CRULLER_BUILD_DIR."""

import os
import subprocess
import sys
import tempfile
import unittest
from collections import defaultdict
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "benchmarks"))

from evidence.report import Evidence, Proof  # noqa: E402
from evidence.syntax import beignet_words, cruller_words  # noqa: E402


class Report(unittest.TestCase):
    def test_each_form_gets_the_nearest_evidence(self):
        expected = {
            "opcode add": Evidence.PART,
            "types xor ud <- ud ud": Evidence.SIGN,
            "opcode goto": Evidence.GENERATION,
            "opcode mach": Evidence.OTHER,
            "types mov f <- ud": Evidence.NONE,
        }
        intel = defaultdict(set, {
            "chv": {"opcode add", "types xor d <- d d", "types mov f <- d", "opcode unused"},
            "bdw": {"opcode add", "opcode goto"},
            "ivb": {"opcode mach"},
        })
        proof = Proof.of("chv", defaultdict(set, chv=set(expected)), intel)
        self.assertEqual(proof.evidence, expected)
        self.assertEqual(proof.row(), "| chv | 5 | 1 | 1 | 1 | 1 | 1 |")
        self.assertIn("chv opcode goto  [bdw]", proof.listing())

    def test_cruller_is_compared_with_neo(self):
        with tempfile.TemporaryDirectory() as records:
            run = subprocess.run(
                [HERE / "proof", records, "--records", records, "--gpu", "skl", "--suite", "probes",
                 "--build", os.environ.get("CRULLER_BUILD_DIR", HERE.parent / "build"),
                 "--driver", "neo", "cruller", "--match", "native@simd16"],
                capture_output=True, text=True, check=True)
            for driver in ("neo", "cruller"):
                record = Path(records, f"{driver}-skl.txt").read_text()
                self.assertIn("skl opcode math.sin\n", record)
        self.assertNotIn("opcode math.sin", run.stdout)
        # NEO passes a kernel's arguments as indirect data.
        self.assertIn("skl command MEDIA_CURBE_LOAD  [nowhere]", run.stdout)


class Listings(unittest.TestCase):
    THEIRS = "(-f0.1) add.sat.l(8) g8.1<2>:D -g1.4<0,1,0>:D 3D { align1 WE_all 2Q switch };"
    OURS = "(W&~f0.1) add (8|M8) (lt)f0.0 (sat)r8.1<2>:d -r1.4<0;1,0>:d 3:d {Switch}"

    def test_every_part_of_an_instruction_is_compared(self):
        theirs = beignet_words(self.THEIRS)
        self.assertEqual(cruller_words(self.OURS), theirs)
        for old, new in [("W&", ""), ("~", ""), ("f0.1", "f1.1"), ("add", "mul"), ("8|", "4|"),
                         ("M8", "M0"), ("lt", "le"), ("(sat)", ""), ("r8.1", "r8.2"),
                         ("<2>", "<1>"), ("-r1", "r1"), ("0;1", "1;1"), ("3:d", "3:w"),
                         ("3:d", "4:d"), ("Switch", "Atomic")]:
            with self.subTest(old):
                self.assertNotEqual(cruller_words(self.OURS.replace(old, new)), theirs)


if __name__ == "__main__":
    unittest.main()
