"""Last changes that make a model quicker in onnxruntime, and leave its results as they are."""

import onnx_ir as ir

from halfpixel._graph.tuning.blocked_layout import keep_skips_blocked
from halfpixel._graph.tuning.signed_weights import offer_signed_weights


def tune_for_onnxruntime(model: ir.Model) -> None:
    # Someone else's layers stay as they are.
    if model.producer_name == "halfpixel":
        offer_signed_weights(model)
    keep_skips_blocked(model)
