"""The image suites of Khronos's OpenCL-CTS, from a directory in which they have been built.

The tests named `whole@` are the suites with their default arguments. Those named `sample@` suit a
simulator: every type of image, format and sampler mode appears, but not every combination.
"""

import re
from collections.abc import Iterator
from itertools import cycle, product
from pathlib import Path

from .suite import Ask, SetUpError, Status, Suite, Test, Verdict

SAMPLED = ["1D", "1Darray", "2D", "2Darray", "3D"]
TYPES = [*SAMPLED, "1Dbuffer"]
COPIES = ["1DTo1Dbuffer", "1DbufferTo1D", "2Darrayto2D", "2Darrayto3D", "2Dto2Darray", "2Dto3D",
          "3Dto2D", "3Dto2Darray"]
STREAMS = "image_streams"
# Each program, and its tests.
PROGRAMS = {
    STREAMS: SAMPLED,
    "samplerless_reads": TYPES,
    "kernel_image_methods": TYPES,
    "cl_copy_images": TYPES + COPIES,
    "cl_fill_images": TYPES,
    "cl_read_write_images": TYPES,
    "cl_get_info": TYPES,
}

FRACTIONS = ["UNORM_INT8", "SNORM_INT8", "UNORM_INT16", "SNORM_INT16", "HALF_FLOAT", "FLOAT"]
INTEGERS = [f"{sign}SIGNED_INT{bits}" for bits in (8, 16, 32) for sign in ("", "UN")]
FORMATS = [
    *product(["R", "RG", "RGBA", "A", "RA"], FRACTIONS + INTEGERS),
    *product(["BGRA", "ARGB", "ABGR"], FRACTIONS[:2] + INTEGERS[:2]),
    *product(["INTENSITY", "LUMINANCE"], FRACTIONS),
    *product(["sRGBA", "sBGRA"], ["UNORM_INT8"]),
    *product(["DEPTH"], ["UNORM_INT16", "FLOAT"]),
]
# A format for each size of texel.
SIZES = [("R", "UNORM_INT8"), ("RG", "SIGNED_INT8"), ("BGRA", "UNORM_INT8"),
         ("RGBA", "HALF_FLOAT"), ("RGBA", "UNSIGNED_INT32")]
# The suite tries no addressing only with unnormalised coordinates and the nearest texel.
ADDRESSING = [
    ("UNNORMALIZED", "NONE"),
    *product(["NORMALIZED", "UNNORMALIZED"], ["CLAMP", "CLAMP_TO_EDGE"]),
    *product(["NORMALIZED"], ["REPEAT", "MIRRORED_REPEAT"]),
]

Format = tuple[str, str]


def named(image_format: Format) -> list[str]:
    """The arguments that pick a format."""
    return [f"CL_{part}" for part in image_format]


def modes(channel_type: str) -> list[list[str]]:
    """The arguments that pick each sampler mode that OpenCL defines for such channels."""
    filters = ["NEAREST"] if channel_type in INTEGERS else ["NEAREST", "LINEAR"]
    return [[f"CL_FILTER_{name}", coordinates, f"CL_ADDRESS_{addressing}"]
            for name, (coordinates, addressing) in product(filters, ADDRESSING)
            if (name, addressing) != ("LINEAR", "NONE")]


def sample() -> Iterator[list[str]]:
    """A program and its arguments, for each test of the sample."""
    for image_type, channel_type in product(SAMPLED, ["UNORM_INT8", "SIGNED_INT16"]):
        for mode in modes(channel_type):
            yield [STREAMS, image_type, "read", *named(("RGBA", channel_type)), *mode]
    for index, image_format in enumerate(FORMATS):
        choices = ["2D", "2Darray"] if image_format[0] == "DEPTH" else SAMPLED
        image_type, defined = choices[index % len(choices)], modes(image_format[1])
        yield [STREAMS, image_type, *named(image_format), *defined[index % len(defined)]]
        yield ["samplerless_reads", image_type, *named(image_format)]
    sizes = cycle(SIZES)
    for program, image_types in PROGRAMS.items():
        for image_type in image_types:
            if program == STREAMS:
                yield [program, image_type, "write", "NO_HOST_PTR", *named(next(sizes))]
                yield [program, image_type, "read", "CL_MEM_COPY_HOST_PTR", "local_samplers",
                       *named(("RGBA", "UNSIGNED_INT8")), "CL_ADDRESS_CLAMP"]
            else:
                # One program picks only by the type of channel.
                yield [program, image_type, *named(next(sizes))[program == "cl_get_info":]]


def find_program(directory: Path | None, program: str) -> Path:
    """One of the CTS's programs, anywhere under `directory`."""
    found = sorted(directory.rglob(f"test_{program}")) if directory else []
    if not found:
        raise SetUpError(f"name a directory in which test_{program} has been built")
    return found[0]


class CtsImages(Suite):
    """A test that found no format to try, as for one that the device lacks, is skipped."""

    def __init__(self, directory: Path | None) -> None:
        self.variables = {}
        self.paths = {program: str(find_program(directory, program)) for program in PROGRAMS}

    def tests(self, ask: Ask) -> list[Test]:
        whole = [[program, test] for program, tests in PROGRAMS.items() for test in tests]
        return [Test("@".join([group, *words]), [self.paths[words[0]], *words[1:]], group)
                for group, tests in (("whole", whole), ("sample", list(sample())))
                for words in tests]

    def judge(self, test: Test, output: str) -> Verdict:
        if "\nPASSED test." not in output or re.search(r"^FAILED", output, re.MULTILINE):
            return Verdict(Status.FAIL)
        has_tried = re.search(r"^(\[ *CL_|PASSED \d+ of \d+ sub-tests)", output, re.MULTILINE)
        return Verdict(Status.PASS if has_tried else Status.SKIP)
