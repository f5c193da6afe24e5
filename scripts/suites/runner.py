"""Runs tests, each in a process group and, as a rule, an empty directory of its own."""

import asyncio
import os
import re
import shlex
import signal
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from . import coverage
from .results import Result, Store
from .suite import FAILURES, SetUpError, Status, Suite, Test, Verdict

FINDING = re.compile(r"cruller sim: ((?:broken rule|GPU reset): .*)")
# `cruller sim` says this when it fails although the command succeeded.
ONLY_FINDINGS = "cruller sim: the command broke a hardware rule"


@dataclass(frozen=True)
class Ending:
    """How a process ended. It has no status if it ran out of time."""

    status: int | None
    output: str
    errors: str
    # What the simulator recorded as exercised, if it was asked to.
    forms: set[str]


def conclude(name: str, verdict: Verdict, ending: Ending, seconds: float) -> Result:
    """Weighs a test's own verdict against its exit status and the simulator's findings."""
    findings = sorted(set(FINDING.findall(ending.errors)))
    status = verdict.status
    if any(finding.startswith("GPU reset") for finding in findings):
        status = Status.RESET
    elif ending.status is None:
        status = Status.TIMEOUT
    elif not 0 <= ending.status < 128:
        status = Status.CRASH
    elif ending.status != 0 and ONLY_FINDINGS not in ending.errors:
        status = Status.FAIL
    elif status is Status.PASS and findings:
        status = Status.RULE
    subtests = Counter(verdict.subtests.values())
    if status is Status.RULE and subtests:
        subtests[status] = subtests.pop(Status.PASS, 0)
    if not subtests or (status in FAILURES and Status.FAIL not in subtests):
        subtests[status] += 1
    return Result(name, status, round(seconds, 2), {str(k): n for k, n in subtests.items()},
                  findings)


@dataclass(frozen=True)
class Runner:
    """The driver and device under test."""

    # What each command starts with: `cruller sim` and its options, or nothing.
    prefix: list[str]
    variables: dict[str, str]
    timeout: float

    async def execute(self, command: list[str], directory: Path | None = None) -> Ending:
        """Runs a command, and leaves none of its processes behind."""
        with tempfile.TemporaryDirectory(prefix="conformance-") as scratch:
            paths = [Path(scratch, name) for name in ("stdout", "stderr")]
            record, variables = Path(scratch, "coverage"), self.variables | {"TMPDIR": scratch}
            if variables.get(coverage.VARIABLE):
                variables[coverage.VARIABLE] = str(record)
            with paths[0].open("wb") as output, paths[1].open("wb") as errors:
                # Not a session: Linux schedules each of those apart, which would undo `nice`.
                process = await asyncio.create_subprocess_exec(
                    *self.prefix, *command, cwd=directory or scratch, env=variables,
                    stdin=asyncio.subprocess.DEVNULL, stdout=output, stderr=errors,
                    process_group=0)
            try:
                status = await asyncio.wait_for(process.wait(), self.timeout)
            except TimeoutError:
                status = None
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                await process.wait()
            texts = [path.read_text(errors="replace") for path in paths]
            return Ending(status, texts[0], texts[1], coverage.read(record))

    def ask(self, command: list[str]) -> str:
        """The output of a command that must succeed."""
        ending = asyncio.run(self.execute(command))
        if ending.status != 0 and ONLY_FINDINGS not in ending.errors:
            raise SetUpError(f"{shlex.join(command)} failed:\n{ending.output}{ending.errors}")
        return ending.output

    async def run(self, suite: Suite, tests: list[Test], jobs: int, store: Store,
                  announce: Callable[[Result], None]) -> None:
        """Runs `jobs` tests at a time. An interrupted test gets no result."""
        waiting = iter(tests)

        async def work() -> None:
            for test in waiting:
                start = time.monotonic()
                ending = await self.execute(test.command, test.directory)
                verdict = suite.judge(test, ending.output)
                if verdict.status is Status.PASS and test.sign_of_work not in ending.errors:
                    verdict = Verdict(Status.SKIP)
                result = conclude(test.name, verdict, ending, time.monotonic() - start)
                command = shlex.join(self.prefix + test.command)
                store.log(test.name).write_text(f"$ {command}\n{ending.output}{ending.errors}")
                # Only a right result proves anything.
                if ending.forms and result.status in (Status.PASS, Status.RULE):
                    coverage.merge(Path(self.variables[coverage.VARIABLE]), ending.forms)
                store.add(result)
                announce(result)

        await asyncio.gather(*(work() for _ in range(jobs)))
