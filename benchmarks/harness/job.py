"""What a driver is asked to run. Plain data, so that it can be sent to the driver's process."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]

POISON = 0xCD
# Poisoned bytes after each buffer, which show a write past its end.
GUARD_BYTES = 256


class Access(Enum):
    """How the kernels of a job use a memory object."""

    READ = auto()
    # Wholly overwritten, so it may start as poison.
    WRITE = auto()
    # Read and changed, so every run needs the initial contents back.
    UPDATE = auto()


@dataclass(eq=False)
class Memory:
    """A buffer or an image. An image's array has its channels on the last axis."""

    initial: Array
    access: Access
    # The names of an image's channel order and channel type, without `CL_`.
    image_format: tuple[str, str] | None = None

    def initial_bytes(self) -> Array:
        """The object's whole initial contents, with the guard if it is a buffer."""
        guard = np.full(0 if self.image_format else GUARD_BYTES, POISON, np.uint8)
        return np.concatenate([self.initial.ravel().view(np.uint8), guard])


def source(data: Array, image_format: tuple[str, str] | None = None) -> Memory:
    """Memory that is only read."""
    return Memory(data, Access.READ, image_format)


def updated(data: Array) -> Memory:
    """A buffer that is changed in place."""
    return Memory(data, Access.UPDATE)


def result(
    shape: int | tuple[int, ...], dtype: DTypeLike, image_format: tuple[str, str] | None = None
) -> Memory:
    """Memory that the kernels overwrite. It starts poisoned."""
    data = np.empty(shape, dtype)
    data.view(np.uint8).fill(POISON)
    return Memory(data, Access.WRITE, image_format)


@dataclass(frozen=True)
class Local:
    """A `local` pointer argument."""

    size: int


@dataclass(frozen=True)
class Sampler:
    """A sampler argument. The modes are named without `CL_ADDRESS_` and `CL_FILTER_`."""

    normalized: bool
    addressing: str
    filtering: str


Argument = Memory | Local | Sampler | np.generic


@dataclass
class Launch:
    """One NDRange. The range is rounded up to whole groups; with no group, the driver picks."""

    kernel: str
    items: tuple[int, ...]
    group: tuple[int, ...] | None
    arguments: list[Argument]

    def global_size(self) -> tuple[int, ...]:
        """The range that is enqueued."""
        if self.group is None:
            return self.items
        return tuple(-(-items // group) * group for items, group in zip(self.items, self.group))


@dataclass
class Job:
    """A program, the launches that make one run of it, and the memory to read back."""

    # OpenCL C or SPIR-V.
    source: str | bytes
    launches: list[Launch]
    outputs: list[Memory]
