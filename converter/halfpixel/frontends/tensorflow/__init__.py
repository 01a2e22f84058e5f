"""TensorFlow and Keras models. tf2onnx converts the graph, except for the ops that ops/ takes over.

Importing this package, `image_ops` or `loading` does not import TensorFlow.
"""

from halfpixel.frontends.options import Options
from halfpixel.frontends.sources import Source
from halfpixel.frontends.tensorflow.environment import require, tensorflow_at_work
from halfpixel.frontends.tensorflow.loading import load
from halfpixel.graph.builder import Builder

__all__ = ["build"]


def build(source: Source, builder: Builder, options: Options) -> None:
    with tensorflow_at_work():
        require("tf2onnx")
        from halfpixel.frontends.tensorflow.ops.decoding import refuse_used_substrings
        from halfpixel.frontends.tensorflow.plugin import translate
        from halfpixel.frontends.tensorflow.rebuilding import rebuild

        frozen = load(source, options)
        rebuild(translate(frozen), frozen, builder)
        refuse_used_substrings(builder.nodes, [value for _, value in builder.outputs])
