"""The `cl` profile of piglit."""

import ast
import gzip
import json
import sysconfig
from pathlib import Path
from xml.etree import ElementTree

from .suite import Ask, SetUpError, Status, Suite, Test, Verdict

PROFILE = "tests/cl.xml.gz"
REPORT = "PIGLIT:"


def status_of(word: str) -> Status:
    """piglit's `warn` is no pass."""
    return {"pass": Status.PASS, "skip": Status.SKIP}.get(word, Status.FAIL)


class Piglit(Suite):
    """Runs the profile's programs directly, so that each gets a simulator of its own."""

    def __init__(self, directory: Path | None) -> None:
        self.root = directory or Path("/usr/lib", sysconfig.get_config_var("MULTIARCH"), "piglit")
        if not (self.root / PROFILE).is_file():
            raise SetUpError(f"{self.root} has no {PROFILE}; install piglit, or name its directory")
        self.variables = {"PIGLIT_SOURCE_DIR": str(self.root)}

    def tests(self, ask: Ask) -> list[Test]:
        with gzip.open(self.root / PROFILE) as profile:
            return [self.test(entry) for entry in ElementTree.parse(profile).iter("Test")]

    def test(self, entry: ElementTree.Element) -> Test:
        """The test that an entry of the profile describes."""
        name = entry.attrib["name"]
        options = {each.attrib["name"]: ast.literal_eval(each.attrib["value"]) for each in entry}
        source = options.get("filename", "")
        program, *arguments = options.get("command") or ["cl-program-tester", self.root / source]
        group = "other"
        if name.startswith("program@execute@"):
            origin = "generated" if source.startswith("generated_tests/") else "hand-written"
            group = f"program@execute, {origin}"
        return Test(name, [str(self.root / "bin" / program), *map(str, arguments)], group)

    def judge(self, test: Test, output: str) -> Verdict:
        status = Status.FAIL
        subtests: dict[str, Status] = {}
        for line in output.splitlines():
            try:
                report = json.loads(line.removeprefix(REPORT)) if line.startswith(REPORT) else {}
            except json.JSONDecodeError:
                return Verdict(Status.FAIL, subtests)
            # Like piglit, ignore the case of a subtest's name.
            for name, word in report.get("subtest", {}).items():
                subtests[name.lower()] = status_of(word)
            if "result" in report:
                status = status_of(report["result"])
        return Verdict(Status.FAIL if Status.FAIL in subtests.values() else status, subtests)
