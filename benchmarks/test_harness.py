#!/usr/bin/python3
"""Checks that the benchmark notices each kind of failure, on the driver in OCL_ICD_VENDORS."""

import os
import signal
import tempfile
import unittest
from pathlib import Path

import numpy as np

from cases import CASES, overheads
from harness.case import Setup
from harness.driver import Driver, environment
from harness.job import Access
from harness.measure import Outcome, Row, measure
from harness.report import means


class Checks(unittest.TestCase):
    def test_no_case_accepts_untouched_or_cleared_outputs(self) -> None:
        for name, make in CASES.items():
            for expect in make(Setup(small=True)).expected:
                with self.subTest(name):
                    contents = expect.memory.initial_bytes()
                    self.assertIsNot(expect.memory.access, Access.READ)
                    self.assertIn("wrong", str(expect.fault(contents.tobytes())))
                    contents[:expect.memory.initial.nbytes] = 0
                    self.assertIn("wrong", str(expect.fault(contents.tobytes())))

    def test_means_leave_out_failures(self) -> None:
        def row(images: bool, *seconds: float) -> Row:
            return Row("", images, [Outcome(seconds=[time, 99]) for time in seconds])

        rows = [row(False, 1, 2, 8), row(True, 1, 8, 2), row(False, 1, 50, 50)]
        rows[2].outcomes[0].failure = "wrong"
        got = np.array(list(means(rows).values()), float)
        np.testing.assert_allclose(got, [[4, 4, 2], [2, 8, 2]])


class Failures(unittest.TestCase):
    def setUp(self) -> None:
        cache = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.driver = Driver("", environment(Path(os.environ["OCL_ICD_VENDORS"]), cache), 120)
        self.addCleanup(self.driver.stop)
        self.case = overheads.first_result(Setup(small=True))

    def failure(self) -> str | None:
        return measure("first_result", self.case, [self.driver], 1, 1).outcomes[0].failure

    def start_and_signal(self, number: int) -> None:
        self.driver.start()
        assert self.driver.running is not None
        self.driver.running[0].send_signal(number)

    def test_one_wrong_value(self) -> None:
        self.case.expected[0].value[700] += 1
        self.assertIn("1 of 1024 values are wrong; [700]", str(self.failure()))

    def test_a_write_past_the_end(self) -> None:
        self.case.launches[0].items = (1025,)
        self.assertIn("past the end", str(self.failure()))

    def test_a_crash(self) -> None:
        self.start_and_signal(signal.SIGKILL)
        self.assertIn("its process ended", str(self.failure()))
        self.assertIsNone(self.failure())

    def test_a_hang(self) -> None:
        self.start_and_signal(signal.SIGSTOP)
        self.driver.timeout = 0.1
        self.assertIn("no answer", str(self.failure()))


if __name__ == "__main__":
    unittest.main()
