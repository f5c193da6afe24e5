#!/usr/bin/python3
"""Checks that each case gives the same results from SPIR-V as from source, on OCL_ICD_VENDORS."""

import os
import re
import subprocess
import tempfile
import unittest
from dataclasses import replace
from pathlib import Path

from cases import CASES
from harness.case import Setup
from harness.driver import Driver, environment
from harness.job import Job


def run(command: str, data: bytes) -> bytes:
    """The output of a command that reads `data`."""
    return subprocess.run(command.split(), input=data, stdout=subprocess.PIPE, check=True).stdout


def spirv(source: str, level: str) -> bytes:
    """The module that clang 15 and the Khronos translator make."""
    text = run(f"clang-15 -S -emit-llvm -target spir64 {level} -o - -x cl -", source.encode())
    # The translator lacks `freeze`, which changes no value that is defined.
    text = re.sub(rb"= freeze (\w+) (%\w+)", rb"= bitcast \1 \2 to \1", text)
    return run("llvm-spirv-15 -o - -", run("llvm-as-15 -o - -", text))


class Results(unittest.TestCase):
    def setUp(self) -> None:
        cache = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.driver = Driver("", environment(Path(os.environ["OCL_ICD_VENDORS"]), cache), 120)
        self.addCleanup(self.driver.stop)

    def outputs(self, job: Job) -> list[bytes]:
        self.driver.load(job)
        return self.driver.read()

    def test_every_bit_is_the_same(self) -> None:
        for name, make in CASES.items():
            case = make(Setup(small=True))
            job = case.job(name)
            expected = self.outputs(job)
            for level in ("-O0", "-O2"):
                with self.subTest(name, level=level):
                    outputs = self.outputs(replace(job, source=spirv(str(job.source), level)))
                    self.assertIsNone(case.fault(outputs))
                    self.assertTrue(outputs == expected)


if __name__ == "__main__":
    unittest.main()
