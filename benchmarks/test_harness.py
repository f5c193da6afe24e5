#!/usr/bin/python3
"""Checks that the benchmark notices each kind of failure, on the driver in OCL_ICD_VENDORS."""

import json
import os
import signal
import subprocess
import tempfile
import unittest
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from cases import CASES, overheads
from harness.case import Setup
from harness.driver import Driver, DriverError, environment
from harness.job import Access
from harness.measure import Outcome, Row, measure
from harness.native import PEAKS, clpeak_rates, peak
from harness.overheads import overheads as measure_overheads, small_program
from harness.probe import Probe
from harness.report import means
from harness.sheet import Plan

HERE = Path(__file__).resolve().parent
ICD = Path(os.environ["OCL_ICD_VENDORS"])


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

    def test_a_shorter_chain_is_not_taken_for_the_peak(self) -> None:
        for kind, _, rounding in PEAKS:
            [expect] = (case := peak(Setup(small=True), kind, rounding)).expected
            x = y = case.launches[0].arguments[0].initial
            for _ in range(case.launches[0].arguments[2] - 2):
                x = x * y + y
                y = y * x + x
            contents = replace(expect.memory, initial=y).initial_bytes()
            self.assertIn("wrong", str(expect.fault(contents.tobytes())))

    def test_clpeak_must_give_every_width(self) -> None:
        report = "  Compute units : 2\n  int   : 1.50\n  int2  : 2\n  int4  : 3\n  int8  : 4\n"
        self.assertEqual(clpeak_rates(report + "  int16 : 5\n", "int")["int"], 1.5e9)
        self.assertRaises(DriverError, clpeak_rates, report, "int")


class Failures(unittest.TestCase):
    def setUp(self) -> None:
        cache = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.driver = Driver("", environment(ICD, cache), 120)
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


class Probes(unittest.TestCase):
    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.driver = Driver("it", environment(ICD, self.scratch), 120)

    def assert_fails(self, reason: str, **changes: object) -> None:
        program = replace(small_program(), **changes)
        with self.assertRaisesRegex(DriverError, reason):
            Probe(self.scratch).first_result(self.driver, str(self.scratch), program)

    def test_one_wrong_value(self) -> None:
        self.assert_fails("wrong", model=lambda values: values * values + (values == 0))

    def test_an_error(self) -> None:
        self.assert_fails("clCreateKernel returned -46", kernels=["absent"])

    def test_a_hang(self) -> None:
        self.driver.timeout = 0.1
        with self.assertRaisesRegex(DriverError, "no answer"):
            Probe(self.scratch).run(self.driver, str(self.scratch), "launches", 1, 100_000)

    def test_a_failed_driver_has_no_figures(self) -> None:
        absent = Driver("absent", environment(self.scratch / "absent.icd", self.scratch), 120)
        sheet = measure_overheads(Plan([self.driver, absent], True, [], self.scratch))
        self.assertEqual(list(sheet.failures), ["absent, fixed costs"])
        for _, ours, theirs, ratio in sheet.rows:
            self.assertEqual((ours is None, theirs, ratio), (False, None, None))


class WholeRuns(unittest.TestCase):
    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.results = self.scratch / "results.json"

    def output(self, script: str, *arguments: object) -> str:
        command = [HERE / script, *arguments]
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
        self.assertEqual(done.returncode, 0, done.stdout)
        return done.stdout

    def run_small(self, *arguments: object) -> None:
        self.output("run", "--size", "small", "--json", self.results, *arguments)

    def test_every_measure(self) -> None:
        self.run_small("--only", "mix64", "--measure", "all", ICD)
        measures = json.loads(self.results.read_text())["measures"]
        self.assertEqual(
            list(measures), ["overheads", "enqueueing", "native", "scaling", "compiling"]
        )
        # Cruller's worker detaches itself, and must be found all the same.
        self.assertGreater(measures["overheads"]["samples"][ICD.stem]["cold helpers"][0], 0)
        self.assertIn("| Share of native speed |", self.output("summarise", self.results))

    def test_enqueueing_on_the_simulator(self) -> None:
        command = [ICD.with_name("cruller"), "sim", "--gpu", "hsw", "--", HERE / "run", ICD]
        command += ["--size", "small", "--measure", "enqueueing", "--json", self.results]
        variables = os.environ | {"CRULLER_DEVICES": "gpu"}
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=variables)
        samples = json.loads(self.results.read_text())["measures"]["enqueueing"]["samples"]
        self.assertEqual(len(samples[ICD.stem]), 6)
        # A batch is submitted and waited for.
        self.assertEqual(samples[ICD.stem]["single ioctls"], [2])
        self.assertEqual(samples[ICD.stem]["replayed ioctls"], [2 / 100])

    def test_the_model_against_saved_peers(self) -> None:
        def modelled(gpu: str, *arguments: object) -> subprocess.CompletedProcess[str]:
            command = [ICD.with_name("cruller"), "sim", "--gpu", gpu, "--", HERE / "run", ICD]
            command += ["--size", "small", "--measure", "model", "--only", "saxpy", *arguments]
            variables = os.environ | {"CRULLER_DEVICES": "gpu"}
            return subprocess.run(command, capture_output=True, text=True, env=variables)

        self.assertEqual(modelled("skl", "--json", self.results).returncode, 0)
        record = json.loads(self.results.read_text())
        samples = record["measures"]["model"]["samples"]
        samples["peer"] = samples.pop(ICD.stem)
        samples["peer"]["saxpy cycles"][0] *= 3
        self.results.write_text(json.dumps(record))
        self.assertIn("mean 3.00, worst 3.00", modelled("skl", "--peers", self.results).stdout)
        self.assertIn("another GPU", modelled("bdw", "--peers", self.results).stderr)

    def test_the_chart(self) -> None:
        self.run_small("--only", "saxpy", ICD, ICD)
        chart = self.scratch / "chart.svg"
        self.assertIn("| `saxpy` |", self.output("summarise", self.results, "--chart", chart))
        self.assertIn("saxpy", ElementTree.parse(chart).getroot().itertext())


if __name__ == "__main__":
    unittest.main()
