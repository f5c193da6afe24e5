"""The random kernels of `utests/tests/differential`.

Every driver and device is compared with one evaluator, and so with each other. An outside driver
checks the evaluator, and that the kernels are well defined.
"""

import json
import subprocess
from pathlib import Path

from .suite import Ask, SetUpError, Status, Suite, Test, Verdict

ROOT = Path(__file__).resolve().parents[2]
KERNELS, BATCH = 20_000, 50


class Differential(Suite):
    """Each test is a batch of seeds. The output of one that fails has the shrunken kernel."""

    def __init__(self, directory: Path | None) -> None:
        self.variables = {}
        built = subprocess.run(
            ["cargo", "test", "--release", "--no-run", "--message-format=json-render-diagnostics",
             "--target-dir", directory or ROOT / "build/cargo", "--quiet",
             "-p", "cruller-utests", "--test", "differential"],
            cwd=ROOT, stdout=subprocess.PIPE, text=True, check=False)
        if built.returncode:
            raise SetUpError("the generator of kernels does not build")
        messages = map(json.loads, built.stdout.splitlines())
        self.program = str(next(at["executable"] for at in messages if at.get("executable")))

    def tests(self, ask: Ask) -> list[Test]:
        return [Test(seeds, ["env", f"CRULLER_FUZZ_SEEDS={seeds}", self.program, "--nocapture",
                             "random_kernels"], "all")
                for seeds in (f"{start}..{start + BATCH}" for start in range(0, KERNELS, BATCH))]

    def judge(self, test: Test, output: str) -> Verdict:
        return Verdict(Status.PASS if "test result: ok. 1 passed" in output else Status.FAIL)
