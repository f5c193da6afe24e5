"""What `opencv` asks of OpenCV. Each job takes two colour frames, as arrays or as `UMat`s."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import cv2
import numpy as np

from .common import Array

# The two paths of optical flow differ at a picture's edges, on Intel's driver too.
MARGIN = 20


@dataclass(frozen=True)
class Job:
    """The two paths round differently, and break ties differently where there are outliers."""

    function: Callable[[Any, Any], Any]
    tolerance: float = 0
    outliers: float = 0


def array(matrix: Any) -> Array:
    """The contents of either kind of matrix."""
    return np.asarray(matrix.get() if isinstance(matrix, cv2.UMat) else matrix)


def like(model: Any, contents: Array) -> Any:
    """`contents` as the same kind of matrix as `model`."""
    return cv2.UMat(contents) if isinstance(model, cv2.UMat) else contents


def grey(frame: Any) -> Any:
    """Made without OpenCL, so that any kernel that runs is the job's own."""
    return like(frame, array(frame)[..., 1].copy())


def floats(frame: Any) -> Any:
    """The same, from 0 to 1."""
    return like(frame, array(frame).astype(np.float32) / 255)


def inside(matrix: Any) -> Array:
    """The contents, less the margin."""
    return array(matrix)[MARGIN:-MARGIN, MARGIN:-MARGIN]


def marked(frame: Any, points: Any) -> Array:
    """Ones at `points`, which come in any order."""
    marks = np.zeros(array(frame).shape[:2])
    for x, y in np.reshape(points, (-1, 2)).round().astype(int):
        marks[y, x] = 1
    assert marks.sum() >= 10, "there are hardly any features"
    return marks


def convert(name: str, frame: Any, _: Any) -> Any:
    """A conversion of colours."""
    return cv2.cvtColor(frame, getattr(cv2, f"COLOR_{name}"))


def fast(frame: Any, _: Any) -> Array:
    """FAST's corners."""
    return marked(frame, [it.pt for it in cv2.FastFeatureDetector_create().detect(grey(frame))])


def orb(frame: Any, _: Any) -> Array:
    """The places of ORB's features, and then their descriptors in that order."""
    points, descriptors = cv2.ORB_create(40, nlevels=1).detectAndCompute(grey(frame), None)
    rows = np.column_stack([[it.pt for it in points], np.unpackbits(array(descriptors), axis=1)])
    return np.asarray(sorted(rows.tolist()))


def matches(frame: Any, other: Any) -> Array:
    """The nearest row of one frame to each of the other's."""
    rows = [like(it, array(it)[:, :64, 1].astype(np.float32)) for it in (frame, other)]
    return np.array([(it.trainIdx, it.distance) for it in cv2.BFMatcher().match(*rows)])


def product(frame: Any, other: Any) -> Any:
    """Products of matrices and their transposes. OpenCV's kernels take sub-groups to be 8 wide."""
    a, b = (like(it, array(it)[:96, :96, 1].astype(np.float32) / 255) for it in (frame, other))
    return [array(cv2.gemm(a, b, 1, a, 1, like(a, array(a).copy()), flags)) for flags in range(4)]


def lucas_kanade(frame: Any, other: Any) -> Any:
    """Where the strongest corners went."""
    corners = cv2.goodFeaturesToTrack(inside(grey(frame)), 30, 0.05, 5)
    points = corners.reshape(1, -1, 2) + MARGIN
    return cv2.calcOpticalFlowPyrLK(grey(frame), grey(other), like(frame, points), None)[0]


def dis(frame: Any, other: Any) -> Any:
    """Dense inverse search, which uses OpenCL only if it is given a `UMat` to fill."""
    flow = like(frame, np.zeros((*array(frame).shape[:2], 2), np.float32))
    method = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    return inside(method.calc(grey(frame), grey(other), flow))


TURN = np.array([[0.9, 0.2, 3], [-0.2, 0.9, 11]])
SHARPEN = np.array([[0, -1, 0], [-1, 5, -1], [0, -1, 0]], np.float32)

JOBS = {
    "gaussian": Job(lambda a, _: cv2.GaussianBlur(floats(a), (7, 7), 1.5), 1e-5),
    "box": Job(lambda a, _: cv2.blur(a, (5, 5)), 1),
    "filter2d": Job(lambda a, _: cv2.filter2D(a, -1, SHARPEN), 1),
    "sobel": Job(lambda a, _: cv2.Sobel(grey(a), cv2.CV_16S, 1, 0)),
    "median": Job(lambda a, _: cv2.medianBlur(a, 5)),
    "bilateral": Job(lambda a, _: cv2.bilateralFilter(grey(a), 5, 30, 3), 1),
    "morphology": Job(lambda a, _: cv2.morphologyEx(a, cv2.MORPH_GRADIENT, np.ones((5, 5)))),
    "canny": Job(lambda a, _: cv2.Canny(grey(a), 50, 150), 0, 0.01),
    "equalise": Job(lambda a, _: cv2.equalizeHist(grey(a)), 1),
    "integral": Job(lambda a, _: cv2.integral(grey(a))),
    "resize-nearest": Job(lambda a, _: cv2.resize(a, None, None, 2, 2, cv2.INTER_NEAREST)),
    "resize-linear": Job(lambda a, _: cv2.resize(a, (201, 77)), 1),
    "resize-area": Job(lambda a, _: cv2.resize(a, (50, 37), interpolation=cv2.INTER_AREA), 1),
    "pyramid": Job(lambda a, _: cv2.pyrUp(cv2.pyrDown(a)), 1),
    "warp": Job(lambda a, _: cv2.warpAffine(a, TURN, (120, 80)), 1),
    **{name.lower(): Job(partial(convert, name), 1)
       for name in ("BGR2GRAY", "BGR2HSV", "BGR2Lab", "BGR2YCrCb", "BGR2YUV_I420", "YUV2BGR")},
    "nv12": Job(lambda a, _: cv2.cvtColor(grey(a), cv2.COLOR_YUV2BGR_NV12), 1),
    "harris": Job(lambda a, _: cv2.cornerHarris(grey(a), 3, 3, 0.04), 1e-5),
    "good-features": Job(
        lambda a, _: marked(a, array(cv2.goodFeaturesToTrack(grey(a), 30, 0.05, 5)))),
    "gemm": Job(product, 1e-4),
    "fast": Job(fast),
    "orb": Job(orb, 0, 0.01),
    "matcher": Job(matches, 0.01),
    "farneback": Job(lambda a, b: inside(cv2.calcOpticalFlowFarneback(
        grey(a), grey(b), None, 0.5, 2, 13, 2, 5, 1.1, 0)), 0.1, 0.01),
    "lucas-kanade": Job(lucas_kanade, 0.5),
    "dis": Job(dis, 0.5, 0.01),
}


def outputs(job: Job, on_device: bool) -> Array:
    """Runs `job` on the saved frames."""
    cv2.ocl.setUseOpenCL(on_device)
    assert cv2.ocl.useOpenCL() == on_device, "OpenCV finds no device"
    frames = [cv2.UMat(frame) if on_device else frame for frame in np.load("frames.npy")]
    return array(job.function(*frames))


def main() -> None:
    """Saves the result of the job that the command line names."""
    np.save("result.npy", outputs(JOBS[sys.argv[1]], on_device=True))
