"""The image ops of an ONNX model that another runtime does not compute as onnxruntime does."""

from halfpixel._dialects.onnx import Reading
from halfpixel._dialects.onnx.nodes import ResizeNode
from halfpixel._dialects.onnx.runtimes import OTHER_RUNTIMES, Runtime
from halfpixel._formats.onnx.intents.resizing import own_intent
from halfpixel._formats.onnx.resizes import plain_attributes
from halfpixel._formats.onnx.sites import Site
from halfpixel._report import Hazard
from halfpixel._sampling.spec import Family


def runtime_hazards(site: Site) -> list[Hazard]:
    faults = ((runtime, fault_in(runtime, site)) for runtime in OTHER_RUNTIMES)
    return [
        Hazard(runtime.name, f"{fault}. `halfpixel convert --runtime {runtime.name}` writes what it follows.")
        for runtime, fault in faults
        if fault
    ]


def fault_in(runtime: Runtime, site: Site) -> str | None:
    at, op_type, attributes = site.located, site.node.op_type, plain_attributes(site.node)
    if op_type == "Loop":
        op_type, attributes = "Resize", dict(at.op.settings)
    if lack := runtime.lack(op_type, attributes, at.input_dtype):
        return lack
    if not isinstance(at.handle, ResizeNode):
        return runtime.fault(op_type, attributes)
    is_flat = at.family == Family.RESIZE and at.spatial_axes[0] in (None, len(at.input_shape or ()) - 2)
    if not runtime.resizes_any_axes and not (is_flat and len(at.input_shape or ()) in (3, 4)):
        return f"{runtime.words} resizes only the axes after the batch and the channels, and two at most"
    if (intent := own_intent(site, Reading.ONNXRUNTIME)) is None:
        return runtime.fault(op_type, attributes)
    difference = intent.difference_in(runtime, at.handle)
    lead = runtime.fault(op_type, attributes) or f"{runtime.words} rounds its positions in another way"
    return difference and f"{lead}: {difference}"
