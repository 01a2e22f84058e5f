"""The last changes to a model: they keep its results, and make it quicker or safe from other tools."""

import onnx_ir as ir

from halfpixel._graph.image.catalog import is_op_body
from halfpixel._graph.image.fusion import fuse_resizes
from halfpixel._graph.image.sealing import seal_positions
from halfpixel._graph.target import DEFAULT_TARGET, Target
from halfpixel._graph.tuning.blocked_layout import keep_skips_blocked
from halfpixel._graph.tuning.signed_weights import offer_signed_weights


def tune(model: ir.Model, target: Target, exact: bool) -> None:
    if target == DEFAULT_TARGET:
        keep_skips_blocked(model)
        # Someone else's layers stay as they are.
        if model.producer_name == "halfpixel":
            offer_signed_weights(model)
    # A model without functions gains none.
    if any(map(is_op_body, model.functions.values())):
        fuse_resizes(model)
        seal_positions(model, exact)
