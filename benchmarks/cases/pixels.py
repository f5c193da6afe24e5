"""Pictures held in buffers of uchar4."""

import numpy as np

from harness.case import Case, Expect, Setup, roundings
from harness.job import Launch, result, source, updated


def rgb_to_yuv(setup: Setup) -> Case:
    """A colour conversion in floats, rounded and saturated."""
    width, height = setup.pick((75, 43), (1920, 1080))
    pixels, out = setup.bits((height, width, 4), np.uint8), result((height, width, 4), np.uint8)
    launch = Launch(
        "rgb_to_yuv",
        (width, height),
        (16, 16),
        [source(pixels), out, np.int32(width), np.int32(height)],
    )
    matrix = [[0.299, 0.587, 0.114, 0], [-0.169, -0.331, 0.5, 0], [0.5, -0.419, -0.081, 0]]
    value = pixels @ np.array(matrix + [[0, 0, 0, 1]]).T + [0, 128, 128, 0]
    return Case([launch], [Expect(out, value.clip(0, 255), 0.5 + roundings(5) * 384)])


def alpha_blend(setup: Setup) -> Case:
    """One picture over another in place, in 16-bit integers."""
    n = setup.pick(3000, 1920 * 1080)
    top, bottom = setup.bits((n, 4), np.uint8), updated(setup.bits((n, 4), np.uint8))
    launch = Launch("alpha_blend", (n,), None, [source(top), bottom])
    alpha = top[:, 3:].astype(np.int32)
    value = (top * alpha + bottom.initial * (255 - alpha) + 127) // 255
    return Case([launch], [Expect(bottom, value)])


CASES = rgb_to_yuv, alpha_blend
