"""Khronos's OpenCL-CTS, from a directory in which it has been built.

Each test of each program is a process, in the suite's own reduced mode. Images are the sample of
`cts_images`.
"""

import re
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from .cts_images import CtsImages, find_program
from .suite import Ask, Status, Suite, Test, Verdict

# Each program, and the arguments that shorten it. Those for features that no device has are left
# out. One is `vulkan`, whose tests of external memory all need `cl_khr_external_semaphore` too.
PROGRAMS: dict[str, list[str]] = {
    "computeinfo": [], "basic": [], "api": [], "compiler": [], "events": [], "buffers": [],
    "mem_host_flags": [], "profiling": [], "device_timer": [], "device_partition": [],
    "multiples": [], "svm": [], "non_uniform_work_group": [], "generic_address_space": [],
    "atomics": [], "c11_atomics": ["-internalIterations", "100", "-maxDeviceThreads", "256"],
    "subgroups": [], "workgroups": [],
    "printf": [], "commonfns": [], "geometrics": [], "relationals": [],
    "contractions": [], "select": ["-w"], "vectors": ["-w"], "integer_ops": ["-w"],
    "half": ["-w", "-[4096]"], "bruteforce": ["-w", "-[512]"], "conversions": ["-w", "-[4096]"],
    "thread_dimensions": ["-b", "1048576"], "allocations": ["single", "5%"], "spirv_new": [],
    "spir": [], "pipes": [], "device_execution": [],
    "cl_khr_command_buffer": [], "cl_khr_external_memory_dma_buf": [],
}
# These look for their files in the working directory.
NEED_THEIR_FILES = {"compiler", "spir"}
# The most work-items along an axis in `thread_dimensions`, by a part of the test's name.
SIDES = {"_1d_": 1 << 18, "_2d_": 256, "_3d_": 24}

FLOATS = ["half", "float", "double"]
INTEGERS = [sign + name for name in ("char", "short", "int", "long") for sign in ("", "u")]
ROUNDINGS = ["", "_rte", "_rtp", "_rtn", "_rtz"]


def conversions() -> Iterator[tuple[str, list[str]]]:
    """That program has one test, which takes hours. This gives one for each pair of types."""
    for result, source in product(INTEGERS + FLOATS, repeat=2):
        modes = product([""] if result in FLOATS else ["", "_sat"], ROUNDINGS)
        yield f"{result}_{source}", [f"{result}{sat}{mode}_{source}" for sat, mode in modes]


def selection(program: str, name: str) -> list[str]:
    """The arguments that pick one test."""
    if program == "thread_dimensions":
        return [name, "-n", next(str(side) for part, side in SIDES.items() if part in name)]
    # One program loses its first argument.
    return [name, name] if program == "non_uniform_work_group" else [name]


def is_skipped(output: str) -> bool:
    """Some tests report a pass after saying nothing but that they will not run."""
    passed = re.search(r"^(\w+)\.\.\.\n(.+)\n\1 passed$", output, re.MULTILINE | re.DOTALL)
    lines = passed[2].splitlines() if passed else []
    declines = [re.search(r"(?i)skipping (long )?test|not support", line) for line in lines]
    if any(declines) and (len(lines) <= 3 or all(declines)):
        return True
    return bool(re.search(r"^SKIPPED \d+ of|^\w+ test not supported$", output, re.MULTILINE))


class Cts(Suite):
    """A test is skipped if it says that the device or the reduced mode rules it out."""

    def __init__(self, directory: Path | None) -> None:
        self.variables = {}
        self.images = CtsImages(directory)
        self.paths = {program: find_program(directory, program) for program in PROGRAMS}

    def tests(self, ask: Ask) -> list[Test]:
        tests = []
        for program, path in self.paths.items():
            if program == "conversions":
                parts = dict(conversions())
            else:
                names = re.findall(r"^\t(\w+)$", ask([str(path), "--list"]), re.MULTILINE)
                parts = {name: selection(program, name) for name in names}
            home = path.parent if program in NEED_THEIR_FILES else None
            tests += [Test(f"{program}@{name}", [str(path), *words, *PROGRAMS[program]], program,
                           home) for name, words in parts.items()]
        sample = [test for test in self.images.tests(ask) if test.group == "sample"]
        return tests + [Test(f"images@{test.name.partition('@')[2]}", test.command, "images")
                        for test in sample]

    def judge(self, test: Test, output: str) -> Verdict:
        if test.group == "images":
            return self.images.judge(test, output)
        if is_skipped(output):
            return Verdict(Status.SKIP)
        has_passed = re.search(r"^PASSED (test\.|1 of 1 test suites)", output, re.MULTILINE)
        has_failed = re.search(r"^FAILED", output, re.MULTILINE)
        return Verdict(Status.PASS if has_passed and not has_failed else Status.FAIL)
