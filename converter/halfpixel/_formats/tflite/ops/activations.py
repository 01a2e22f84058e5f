"""Activations and normalizations."""

from halfpixel._formats.tflite.node import ACTIVATION_BOUNDS, Refusal, TfliteNode, converts
from halfpixel._graph.nn import arithmetic
from halfpixel._graph.nn.quantized import dequantize_now
from halfpixel._graph.values import dtype_of, shape_of

_DIRECT = {
    "LOGISTIC": "Sigmoid",
    "TANH": "Tanh",
    "ELU": "Elu",
    "HARD_SWISH": "HardSwish",
    "LOG_SOFTMAX": "LogSoftmax",
}
_CLAMPS = {kind: bounds for kind, bounds in ACTIVATION_BOUNDS.items() if kind != "NONE"} | {
    "RELU_0_TO_1": (0, 1)
}
# From here on, a softmax fills its vectors from one pixel.
_MANY_CLASSES = 64


@converts(*_DIRECT)
def direct(node: TfliteNode) -> None:
    node.put_real(node.op(_DIRECT[node.operator.kind], node.real(0)))


@converts(*_CLAMPS)
def clamp(node: TfliteNode) -> None:
    node.put_real(node.real(0), _CLAMPS[node.operator.kind])


@converts("LEAKY_RELU")
def leaky_relu(node: TfliteNode) -> None:
    node.put_real(node.op("LeakyRelu", node.real(0), alpha=float(node.option("alpha"))))


@converts("PRELU")
def prelu(node: TfliteNode) -> None:
    dims = zip(node.shape(0)[::-1], node.shape(1)[::-1], strict=False)
    fits = node.rank(1) <= node.rank(0) and all(None in pair or pair[1] in (1, pair[0]) for pair in dims)
    node.require(fits, "its slopes do not fit its input")
    node.put_real(node.op("PRelu", node.real(0), dequantize_now(node.builder, node.quantized(1))))


@converts("GELU")
def gelu(node: TfliteNode) -> None:
    node.put_real(arithmetic.gelu(node.builder, node.real(0), node.option("approximate")))


@converts("SOFTMAX")
def softmax(node: TfliteNode) -> None:
    logits, beta = node.real(0), node.option("beta")
    node.require(dtype_of(logits).kind == "f", "its input is neither float nor quantized")
    logits, shape = logits if beta == 1 else node.op("Mul", logits, beta), shape_of(logits) or ()
    if len(shape) == 4 and (shape[3] or _MANY_CLASSES) < _MANY_CLASSES and node.quantized(0).quantization:
        # onnxruntime's Softmax takes a map pixel by pixel, and these ops take it plane by plane.
        powers = node.op("Exp", node.op("Sub", logits, node.op("ReduceMax", logits, [3])))
        node.put_real(node.op("Div", powers, node.op("ReduceSum", powers, [3])))
    else:
        node.put_real(node.op("Softmax", logits, axis=-1))


@converts("L2_NORMALIZATION")
def l2_normalization(node: TfliteNode) -> None:
    value = node.real(0)
    node.put_real(node.op("Div", value, node.op("Max", node.op("ReduceL2", value, [-1]), 1e-6)))


@converts("LOCAL_RESPONSE_NORMALIZATION")
def local_response_normalization(node: TfliteNode) -> None:
    """TFLite's alpha weighs the window's sum, and ONNX's its mean."""
    node.shape(0, 4)
    size, alpha, beta = 2 * node.option("radius") + 1, node.option("alpha"), node.option("beta")
    if not (size > 0 and 0 < alpha * size < 1e38 and beta > 0):
        raise Refusal(
            "has a negative radius, or an alpha or beta that is not positive", "Export it with usual values"
        )
    attributes = {"size": size, "alpha": alpha * size, "beta": beta, "bias": node.option("bias")}
    node.put_real(
        node.builder.channels_first(node.real(0), lambda image: node.op("LRN", image, **attributes))
    )
