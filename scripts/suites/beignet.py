"""Beignet's unit tests, from Debian's beignet-dev package."""

import re
from pathlib import Path

from .suite import Ask, SetUpError, Status, Suite, Test, Verdict

# A test that needs a feature which the driver lacks says so, and then reports success.
EXCUSE = re.compile(r"skip|not support|unsupported|no cl_", re.IGNORECASE)
# Some say nothing. Cruller logs each launch, and only these tests have no kernel to launch.
HOST_ONLY = re.compile(
    r"(test_)?get_\w+_info|enqueue_(copy|fill)_buf\w*|sub_buffer_check"
    r"|builtin_kernel_max_global_size|runtime_(createcontextfromtype|pipe_query)"
    r"|compiler_(multiple_kernels|volatile|function_qualifiers|reqd_sub_group_size|sampler)")


def find(directory: Path | None, pattern: str) -> Path:
    """The first match of `pattern` anywhere under `directory`."""
    if directory is None:
        raise SetUpError("name the directory where beignet-dev is unpacked")
    matches = sorted(directory.rglob(pattern))
    if not matches:
        raise SetUpError(f"there is no {pattern} under {directory}; unpack beignet-dev there")
    return matches[0]


class Beignet(Suite):
    """Leaves out the tests that the suite itself marks as having known issues."""

    def __init__(self, directory: Path | None) -> None:
        self.program = find(directory, "beignet/utest_run")
        self.variables = {
            "LD_LIBRARY_PATH": str(self.program.parent),
            "OCL_KERNEL_PATH": str(find(directory, "beignet/test_kernels")),
            # Beignet then hides a device that fails its start-up test of SLM.
            "OCL_IGNORE_SELF_TEST": "0",
            "CRULLER_LOG": "launches=trace",
        }

    def tests(self, ask: Ask) -> list[Test]:
        # The names come among lines about the device, none of which is a single word.
        listing = ask([str(self.program), "-l"])
        names = re.findall(r"^[ \t]*(\w+)[ \t]*$", listing, re.MULTILINE)
        launch = "launch of" if "Cruller" in listing else ""
        return [Test(name, [str(self.program), "-c", name], "all",
                     sign_of_work="" if HOST_ONLY.fullmatch(name) else launch) for name in names]

    def judge(self, test: Test, output: str) -> Verdict:
        remarks, success, _ = output.partition(f"{test.name}()")[2].partition("[SUCCESS]")
        if not success or "[FAILED]" in output:
            return Verdict(Status.FAIL)
        return Verdict(Status.SKIP if EXCUSE.search(remarks) else Status.PASS)
