"""OpenCV's neural networks on an Intel GPU's sub-groups, against the same without OpenCL."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from .common import Array, Wrong, compare, run_on_device, shuffling

PROGRAM = "from applications.opencv_dnn import main; main()"
CHANNELS, SIDE = 16, 20
TARGETS = {"float": (cv2.dnn.DNN_TARGET_OPENCL, 1e-5),
           "half": (cv2.dnn.DNN_TARGET_OPENCL_FP16, 0.03)}


@dataclass(frozen=True)
class Layer:
    """One layer in Caffe's text form, and how the name of its Intel kernel starts."""

    text: str
    weights: tuple[int, ...]
    kernel: str
    pictures: int = 1


def convolution(outputs: int, size: int, stride: int, kernel: str) -> Layer:
    """It keeps the picture's size, but for the stride."""
    return Layer(f"type: 'Convolution' convolution_param {{ num_output: {outputs} "
                 f"kernel_size: {size} stride: {stride} pad: {size // 2} }}",
                 (outputs, CHANNELS, size, size), kernel)


LAYERS = {
    "convolution-1x1": convolution(32, 1, 1, "U_GEMM_LIKE_CONV"),
    "convolution-3x3": convolution(64, 3, 1, "U_GEMM_LIKE_CONV"),
    "convolution-5x5": convolution(24, 5, 2, "IDLF"),
    "convolution-ragged": convolution(20, 3, 1, "IDLF"),
    "product": Layer("type: 'InnerProduct' inner_product_param { num_output: 40 }",
                     (40, CHANNELS * SIDE * SIDE), "gemm_", pictures=24),
}


def outputs(layer: Layer, target: int) -> Array:
    """What a network of that layer makes of random numbers, with random weights."""
    text = f"input: 'x' layer {{ name: 'y' bottom: 'x' top: 'y' {layer.text} }}"
    random = np.random.default_rng(1)
    weights = random.normal(0, np.prod(layer.weights[1:]) ** -0.5, layer.weights)
    biases = random.normal(0, 1, (1, layer.weights[0]))
    net = cv2.dnn.readNetFromCaffe(np.frombuffer(text.encode(), np.uint8), model(weights, biases))
    net.setPreferableBackend(cv2.dnn.DNN_BACKEND_OPENCV)
    net.setPreferableTarget(target)
    net.setInput(random.uniform(-1, 1, (layer.pictures, CHANNELS, SIDE, SIDE)).astype(np.float32))
    return np.asarray(net.forward())


def model(*blobs: Array) -> Array:
    """Caffe's protocol buffer of one layer, called y."""
    def number(value: int) -> bytes:
        return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)

    def field(tag: int, contents: bytes) -> bytes:
        return number(tag << 3 | 2) + number(len(contents)) + contents

    layer = field(1, b"y")
    for blob in blobs:
        shape = field(7, field(1, b"".join(map(number, blob.shape))))
        layer += field(7, shape + field(5, blob.astype("<f4").tobytes()))
    return np.frombuffer(field(100, layer), np.uint8)


def main() -> None:
    """Saves the result of the layer and in the type that the command line names."""
    np.save("result.npy", outputs(LAYERS[sys.argv[1]], TARGETS[sys.argv[2]][0]))


def check(name: str, precision: str) -> None:
    """OpenCV tries its kernels against a plain one, which it falls back on. The last one counts."""
    layer = LAYERS[name]
    done = run_on_device(sys.executable, "-c", PROGRAM, name, precision,
                         OPENCV_OPENCL_RAISE_ERROR="1", OPENCV_OCL4DNN_TUNING_RAISE_CHECK_ERROR="1")
    if (launches := shuffling(done)) is not None:
        last, size = next((it for it in reversed(launches)
                           if it[0].startswith((layer.kernel, "BASIC"))), ("", 0))
        is_half = "FP16" in last or last.endswith("_half")
        if not size or is_half != (precision == "half"):
            raise Wrong(f"no {layer.kernel} gave the result in {precision}: {launches}")
    compare(np.load("result.npy"), outputs(layer, cv2.dnn.DNN_TARGET_CPU), TARGETS[precision][1])


CHECKS: dict[str, Callable[[], None]] = {
    f"opencv@dnn-{name}-{precision}": partial(check, name, precision)
    for name in LAYERS for precision in TARGETS}
