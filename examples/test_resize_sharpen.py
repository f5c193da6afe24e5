#!/usr/bin/python3
"""Checks the example programs against numpy, on the driver that OCL_ICD_VENDORS selects.

The programs are those in `examples` under CRULLER_BUILD_DIR, or else under `build`.
"""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

import numpy as np
import png
from numpy.typing import NDArray

Array = NDArray[Any]

BUILD = Path(os.environ.get("CRULLER_BUILD_DIR", Path(__file__).resolve().parent.parent / "build"))

# In levels of 255: 8-bit filter weights, doubled by sharpening; then colour and alpha are rounded.
TOLERANCE = 2 * 2 + 2 * 0.6


def premultiplied(path: Path) -> Array:
    """A PNG's pixels in 0..1 after rounding to 8 bits, with the colours multiplied by alpha."""
    width, height, rows, info = png.Reader(bytes=path.read_bytes()).asRGBA()
    levels = np.array([list(row) for row in rows]).reshape(height, width, 4)
    pixels: Array = np.round(levels * 255 / (2 ** info["bitdepth"] - 1)) / 255
    pixels[..., :3] *= pixels[..., 3:]
    return pixels


def resampling(before: int, scale: float) -> Array:
    """The matrix that resizes one axis: each row is the mean of some linear samples."""
    after = max(1, int(before * scale + 0.5))
    taps = -(-before // (2 * after))
    centres = ((np.arange(after * taps) + 0.5) * before / (after * taps) - 0.5).clip(0, before - 1)
    weights = (1 - abs(centres[:, None] - np.arange(before))).clip(0)
    return np.asarray(weights.reshape(after, taps, before).mean(axis=1))


def reference(pixels: Array, scale: float) -> Array:
    """The exact result for premultiplied pixels."""
    rows, columns = (resampling(length, scale) for length in pixels.shape[:2])
    resized: Array = np.einsum("ay,yxc,bx->abc", rows, pixels, columns, optimize=True)
    padded = np.pad(resized, [(1, 1), (1, 1), (0, 0)], mode="edge")
    blurred = (padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:]) / 4
    resized[..., :3] = (1.5 * resized - 0.5 * blurred).clip(0, resized[..., 3:])[..., :3]
    return resized


class Examples(unittest.TestCase):
    """Each test works in a directory of its own."""

    def setUp(self) -> None:
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.input, self.output = self.directory / "in.png", self.directory / "out.png"
        self.random = np.random.default_rng(1)

    def run_program(self, name: str, *arguments: Path | str) -> "subprocess.CompletedProcess[str]":
        command = [BUILD / "examples" / name, *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def write_noise(self, width: int, height: int, **kind: Any) -> None:
        writer = png.Writer(width, height, **{"greyscale": False, **kind})
        rows = self.random.integers(0, 2**writer.bitdepth, (height, width * writer.planes))
        with self.input.open("wb") as file:
            writer.write(file, rows.tolist())

    def assert_filtered(self, scale: float) -> None:
        done = self.run_program("resize-sharpen", self.input, self.output, str(scale))
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        got, expected = premultiplied(self.output), reference(premultiplied(self.input), scale)
        self.assertEqual(got.shape, expected.shape)
        self.assertLessEqual(abs(got - expected).max() * 255, TOLERANCE)

    def assert_refused(self, reason: str, *arguments: Path | str) -> None:
        done = self.run_program("resize-sharpen", *arguments)
        self.assertIn(done.returncode, (1, 2))
        self.assertIn(reason, done.stderr)
        self.assertFalse(self.output.exists())

    def test_each_kind_of_png(self) -> None:
        kinds: list[dict[str, Any]] = [
            {},
            {"alpha": True, "interlace": True},
            {"greyscale": True, "bitdepth": 1},
            {"greyscale": True, "alpha": True},
            {"bitdepth": 16},
            {"bitdepth": 16, "alpha": True, "interlace": True},
            {"bitdepth": 4, "palette": self.random.integers(0, 256, (16, 4)).tolist()},
        ]
        for kind in kinds:
            with self.subTest(kind):
                self.write_noise(37, 23, **kind)
                self.assert_filtered(0.75)

    def test_sizes_and_scales(self) -> None:
        for width, height, scale in (1, 1, 0.75), (1, 1, 5), (3, 50, 2.3), (301, 2, 0.11):
            with self.subTest((width, height, scale)):
                self.write_noise(width, height)
                self.assert_filtered(scale)

    def test_bad_input(self) -> None:
        self.assert_refused("No such file", self.input, self.output)
        self.assert_refused("Is a directory", self.directory, self.output)
        self.input.write_text("This is no picture.")
        self.assert_refused("not a valid PNG", self.input, self.output)
        self.write_noise(37, 23)
        self.input.write_bytes(self.input.read_bytes()[:1000])
        self.assert_refused("ends too soon", self.input, self.output)
        self.write_noise(300_000, 1, greyscale=True)
        self.assert_refused("is 300000x1, and the limit is", self.input, self.output)

    def test_bad_output(self) -> None:
        self.write_noise(4, 4)
        self.assert_refused("cannot write", self.input, self.directory / "absent" / "out.png")
        self.assert_refused("the limit is", self.input, self.output, "1e9")
        self.assert_refused("positive number", self.input, self.output, "1,5")

    def test_comparison(self) -> None:
        for other, status in ([106, 0], 0), ([107, 0], 1), ([100], 1):
            png.from_array([[100, 0]], "L").save(self.input)
            png.from_array([other], "L").save(self.output)
            done = self.run_program("compare-pictures", self.input, self.output)
            self.assertEqual(done.returncode, status, done.stdout)


if __name__ == "__main__":
    unittest.main()
