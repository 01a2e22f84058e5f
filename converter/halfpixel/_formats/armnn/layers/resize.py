"""The two resize layers."""

from halfpixel._dialects import armnn as dialect
from halfpixel._dialects.arm_tensors import LAYOUTS
from halfpixel._formats.armnn.node import ArmnnNode, converts
from halfpixel._graph.image.onnx_emitter import emit_op
from halfpixel._sampling.arithmetic import Requantization


@converts("Resize", "ResizeBilinear")
def resize(node: ArmnnNode) -> None:
    fields, image = node.descriptor, node.input(rank=4)
    height, width = fields.scalar(0, "I"), fields.scalar(1, "I")
    if node.layer.kind == "Resize":
        method, layout_slot = node.choice(2, dialect.METHODS), 3
    else:
        height, width, method, layout_slot = width, height, dialect.BILINEAR, 2
    node.require(image.info.dtype == node.output.dtype, "its input and output differ in type")
    source, target, quantization = node.quantization(image.info), node.quantization(node.output), None
    if source is not None and target is not None:
        quantization = Requantization(
            float(source.scale), int(source.zero_point), float(target.scale), int(target.zero_point)
        )
    settings = dialect.ResizeDescriptor(
        method,
        align_corners=bool(fields.scalar(layout_slot + 1, "?")),
        half_pixel_centers=bool(fields.scalar(layout_slot + 2, "?")),
        layout=node.choice(layout_slot, LAYOUTS),
        quantization=quantization,
        data_type=image.info.data_type,
        version=dialect.NEWEST if node.model.has_late_weights else dialect.OLDEST,
    )
    op = dialect.resize_op(node.name, settings, image.info.dtype, node.layer.kind)
    node.put(emit_op(node.builder, node.name, op, image.typed, (height, width)))
