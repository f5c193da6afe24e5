"""Cases too small to have a cost of their own, which show the driver's."""

import numpy as np

from harness.case import Case, Expect, Setup
from harness.job import Launch, result, source


def first_result(setup: Setup) -> Case:
    """A small program that no other case has put in a cache."""
    values = setup.bits(1024, np.uint32)
    out = result(1024, np.uint32)
    launch = Launch("square", (1024,), None, [source(values), out])
    return Case([launch], [Expect(out, values * values)])


def empty_launch() -> Case:
    """One work-item that does nothing."""
    return Case([Launch("nothing", (1,), None, [])], [])
