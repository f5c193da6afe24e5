"""Filters on images of several formats."""

import numpy as np

from harness.case import ULP, Case, Expect, Setup, roundings
from harness.job import Array, Launch, Sampler, result, source

from .grids import convolved, sobel_magnitude

RGBA8 = "RGBA", "UNORM_INT8"

# The specification lets a write to a normalised channel miss by 0.6 of a step.
WRITE_STEPS = 0.6
# It sets no precision for linear filtering. GPUs keep 8 bits of each of the two weights, which
# moves a value in 0..1 by at most this much.
FILTER_ERROR = 2 / 256


def bilinear(texels: Array, u: Array, v: Array, repeat: bool = False) -> Array:
    """Exact linear filtering at unnormalised coordinates, with clamping to the edge or repeats."""
    height, width = texels.shape[:2]
    left, top = np.floor(u - 0.5), np.floor(v - 0.5)
    total = np.zeros(u.shape + texels.shape[2:])
    for dy, dx in np.ndindex(2, 2):
        x, y = (left + dx).astype(int), (top + dy).astype(int)
        weight = (1 - abs(u - 0.5 - x)) * (1 - abs(v - 0.5 - y))
        x, y = (x % width, y % height) if repeat else (x.clip(0, width - 1), y.clip(0, height - 1))
        total += weight[..., None] * texels[y, x]
    return total


def image_convolve(setup: Setup) -> Case:
    """A 5x5 convolution of an RGBA float image."""
    width, height = setup.pick((45, 27), (640, 480))
    texels, weights = setup.floats((height, width, 4), 0), setup.floats((5, 5), 0)
    layout = "RGBA", "FLOAT"
    out = result(texels.shape, np.float32, layout)
    launch = Launch(
        "convolve",
        (width, height),
        (16, 16),
        [source(texels, layout), out, source(weights), np.int32(2)],
    )
    value = convolved(texels, weights)
    return Case([launch], [Expect(out, value, roundings(26) * value)])


def image_resize(setup: Setup) -> Case:
    """A bilinear enlargement of an 8-bit RGBA image, at normalised coordinates."""
    before, (height, width) = setup.pick(((19, 31), (43, 75)), ((480, 854), (720, 1280)))
    texels, out = setup.bits((*before, 4), np.uint8), result((height, width, 4), np.uint8, RGBA8)
    launch = Launch("resize", (width, height), (16, 16), [source(texels, RGBA8), out])
    y, x = np.mgrid[:height, :width] + 0.5
    value = bilinear(texels, x * before[1] / width, y * before[0] / height)
    # Each coordinate comes from a division (2.5 ulp) and the sampler's own scaling.
    error = FILTER_ERROR + 3 * ULP * sum(before)
    return Case([launch], [Expect(out, value, 255 * error + WRITE_STEPS)])


def image_rotate(setup: Setup) -> Case:
    """A rotation of a repeating half-float texture, through a sampler argument."""
    side, (height, width) = setup.pick((32, (27, 45)), (512, (600, 800)))
    texels = setup.floats((side, side, 4), 0).astype(np.float16)
    layout = "RGBA", "HALF_FLOAT"
    out = result((height, width, 4), np.float16, layout)
    # Few enough bits that the coordinates are exact.
    cos, sin = 887 / 1024, 511 / 1024
    sampler = Sampler(True, "REPEAT", "LINEAR")
    launch = Launch(
        "rotate_texture",
        (width, height),
        (8, 8),
        [source(texels, layout), sampler, out, np.float32(cos / side), np.float32(sin / side)],
    )
    y, x = np.mgrid[:height, :width]
    value = bilinear(texels, x * cos - y * sin, x * sin + y * cos, repeat=True)
    # A write may round towards zero, by a unit of a half's last place.
    return Case([launch], [Expect(out, value, FILTER_ERROR + 2**-10)])


def image_lookup(setup: Setup) -> Case:
    """False colour: an integer image indexes a one-dimensional palette image."""
    width, height = setup.pick((75, 43), (1920, 1080))
    levels, palette = setup.bits((height, width, 1), np.uint8), setup.bits((256, 4), np.uint8)
    out = result((height, width, 4), np.uint8, ("BGRA", "UNORM_INT8"))
    launch = Launch(
        "lookup",
        (width, height),
        None,
        [source(levels, ("R", "UNSIGNED_INT8")), source(palette, RGBA8), out],
    )
    return Case([launch], [Expect(out, palette[:, [2, 1, 0, 3]][levels])])


def image_edges(setup: Setup) -> Case:
    """Sobel's operator from a 16-bit grey image to a float one."""
    width, height = setup.pick((75, 43), (1280, 720))
    grey = setup.bits((height, width, 1), np.uint16)
    out = result(grey.shape, np.float32, ("R", "FLOAT"))
    launch = Launch("edges", (width, height), (32, 4), [source(grey, ("R", "UNORM_INT16")), out])
    # A read has 1.5 ulp, and the weights' magnitudes add up to 16.
    tolerance = 16 * (1.5 * ULP + roundings(6))
    return Case([launch], [Expect(out, sobel_magnitude(grey / 65535), tolerance)])


CASES = image_convolve, image_resize, image_rotate, image_lookup, image_edges
