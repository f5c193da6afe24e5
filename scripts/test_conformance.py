#!/usr/bin/python3
"""Checks that scripts/conformance tells each way for a test to end, on a piglit of its own."""

import gzip
import json
import subprocess
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parent / "conformance"
PASS = """echo 'PIGLIT: {"result": "pass"}'"""
TESTS = {
    "pass": PASS,
    "skip": PASS.replace("pass", "skip"),
    "rule": f"echo 'cruller sim: broken rule: no running' >&2; {PASS}",
    "reset": f"echo 'cruller sim: GPU reset: hang' >&2; {PASS}",
    "crash": f"{PASS}; kill -SEGV $$",
    "timeout": "sleep 600",
    "fail-silently": "true",
    "fail-by-status": f"{PASS}; exit 1",
    "fail-in-part": f"""echo 'PIGLIT: {{"subtest": {{"one": "fail"}}}}'; {PASS}""",
}


class Runs(unittest.TestCase):
    def setUp(self) -> None:
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for name in ("bin", "tests"):
            (self.root / name).mkdir()
        entries = "".join(
            f"""<Test name="{name}"><option name="command" value="['{name}']"/></Test>"""
            for name in TESTS)
        (self.root / "tests/cl.xml.gz").write_bytes(gzip.compress(f"<a>{entries}</a>".encode()))
        for name, text in TESTS.items():
            self.write_test(name, text)
        (self.root / "some.icd").touch()

    def write_test(self, name: str, text: str) -> None:
        (self.root / "bin" / name).write_text(f"#!/bin/sh\n{text}\n")
        (self.root / "bin" / name).chmod(0o755)

    def run_suite(self, *options: str, known: str = "") -> subprocess.CompletedProcess[str]:
        (self.root / "known.toml").write_text(known)
        command = [SCRIPT, "piglit", ".", "--icd=some.icd", "--out=out", "--known=known.toml"]
        return subprocess.run([*command, *options], cwd=self.root, capture_output=True, text=True)

    def test_each_ending_has_its_status(self) -> None:
        self.assertEqual(self.run_suite("--match=timeout", "--timeout=1").returncode, 1)
        self.assertEqual(self.run_suite().returncode, 1)
        results = map(json.loads, (self.root / "out/results.jsonl").read_text().splitlines())
        self.assertEqual({result["name"]: result["status"] for result in results},
                         {name: name.partition("-")[0] for name in TESTS})

    def test_a_run_resumes_and_retries(self) -> None:
        chosen = "--match=pass|crash"
        self.assertIn("Running 2 of 2", self.run_suite(chosen).stdout)
        self.write_test("crash", PASS)
        self.assertEqual(self.run_suite(chosen).returncode, 1)
        retried = self.run_suite(chosen, "--retry")
        self.assertIn("Running 1 of 2", retried.stdout)
        self.assertEqual(retried.returncode, 0)

    def test_only_a_matching_exception_excuses(self) -> None:
        for tests, fields, status in [
            ("crash", 'tests = "crash"', 0),
            ("crash", 'tests = "cra"', 1),
            ("crash", 'drivers = ["other"]', 1),
            ("crash", 'rule = "running"', 1),
            ("rule", 'rule = "running"', 0),
            ("rule", 'rule = "jumping"', 1),
            ("rule", 'tests = "rule"', 1),
            ("rule", 'misspelt = 1', 2),
        ]:
            with self.subTest(tests=tests, fields=fields):
                known = f'[[exception]]\ncause = "why"\n{fields}\n'
                ended = self.run_suite(f"--match=pass|{tests}", known=known)
                self.assertEqual(ended.returncode, status, ended.stdout + ended.stderr)


if __name__ == "__main__":
    unittest.main()
