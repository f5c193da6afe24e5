"""What the checks of all applications share. Each runs in an empty directory."""

import os
import re
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
# What Cruller logs for each launch.
LAUNCH = re.compile(r"\blaunch of (\w+)")
LOG = {"CRULLER_LOG": "launches=trace"}


class Wrong(Exception):
    """The application failed, gave a wrong result, or did not use OpenCL."""


@dataclass(frozen=True)
class Application:
    """One application."""

    checks: dict[str, Callable[[], None]]
    # Prepares a small job, and gives the function that runs it on OpenCL.
    first_job: Callable[[], Callable[[], object]]


@dataclass(frozen=True)
class Device:
    """The default device."""

    name: str
    is_gpu: bool
    is_cruller: bool


@cache
def device() -> Device:
    """Asks another process, so that this one holds no driver."""
    fields = dict(re.findall(r"(CL_\w+) +(.*)", run("clinfo", "--raw").stdout))
    return Device(fields["CL_DEVICE_NAME"], "GPU" in fields["CL_DEVICE_TYPE"],
                  fields["CL_PLATFORM_NAME"] == "Cruller")


def run(*command: str, **variables: str) -> subprocess.CompletedProcess[str]:
    """Runs a command that must succeed."""
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True,
                          errors="replace", stdin=subprocess.DEVNULL, check=False)
    # The simulator's findings are among the errors, and the runner looks for them there.
    print(*re.findall(r"cruller sim: .*", done.stderr), sep="\n", file=sys.stderr)
    if done.returncode:
        raise Wrong(f"{command} ended with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done


def run_on_device(*command: str, **variables: str) -> subprocess.CompletedProcess[str]:
    """The same, and it must launch a kernel. Only Cruller can tell."""
    done = run(*command, **variables, **LOG)
    kernels = sorted(set(LAUNCH.findall(done.stderr)))
    if device().is_cruller and not kernels:
        raise Wrong(f"{command} launched no kernel:\n{done.stdout}{done.stderr}")
    print("kernels:", *kernels)
    return done


def shuffling(done: subprocess.CompletedProcess[str]) -> list[tuple[str, int]] | None:
    """Each launch's kernel, and among how many it calls Intel's shuffles. Only Cruller can tell."""
    launches = re.findall(r"\blaunch of (\w+) on \[.*\](?:, shuffling among (\d+))?", done.stderr)
    return [(name, int(size or 0)) for name, size in launches] if device().is_cruller else None


def compare(got: Array, expected: Array, tolerance: float = 0, outliers: float = 0) -> None:
    """All elements but the share `outliers` must be within `tolerance`."""
    if got.shape != expected.shape or not expected.size:
        raise Wrong(f"the result has the shape {got.shape}, and not {expected.shape}")
    errors = np.abs(got.astype(np.float64) - expected)
    share = 1 - np.mean(errors <= tolerance)
    report = f"largest error {errors.max():.3g}; {share:.3%} above {tolerance}"
    if share > outliers:
        raise Wrong(report)
    print(report)


def picture(height: int, width: int, seed: int = 0) -> Array:
    """RGB from 0 to 1: gradients, with overlapping boxes and a little noise."""
    random, (y, x) = np.random.default_rng(seed), np.mgrid[:height, :width]
    rgb = np.stack([x / width, y / height, (np.sin((x + y) / 9) + 1) / 2], axis=-1) * 0.6 + 0.2
    for _ in range(height * width // 600):
        top, left = random.integers(height), random.integers(width)
        rgb[top:top + random.integers(6, 30), left:left + random.integers(6, 30)] = random.random(3)
    noisy: Array = np.clip(rgb + random.normal(0, 0.01, rgb.shape), 0, 1)
    return noisy


def size() -> tuple[int, int]:
    """The height and width of pictures: small ones for the simulator."""
    return (96, 136) if device().is_gpu else (360, 648)
