"""Faults to plant in a right conversion. Each takes an ONNX model, and gives a copy with that fault."""

import numpy as np
import onnx
import onnx_ir as ir

import halfpixel

END = 2**62


def _node(graph, op_type, *operands, **attributes):
    values = []
    for operand in operands:
        if not isinstance(operand, ir.Value):
            name = f"fault_{len(graph.initializers)}"
            operand = ir.val(name, const_value=ir.tensor(np.asarray(operand), name=name))
            graph.register_initializer(operand)
        values.append(operand)
    node = ir.node(op_type, values, attributes, outputs=[ir.val(f"fault_value_{len(graph)}")])
    graph.append(node)
    return node.outputs[0]


def _on_input(change):
    """`change` gets the graph, its image, and the axes of the image's rows, columns and channels."""

    def plant(proto, example):
        model = ir.from_proto(proto)
        image = model.graph.inputs[0]
        uses, axes = list(image.uses()), (2, 3, 1) if image.shape[1] in (1, 3) else (1, 2, 3)
        if (changed := change(model.graph, image, *axes)) is None:
            return None
        for node, index in uses:
            node.replace_input_with(index, changed)
        model.graph.sort()
        return ir.to_proto(model)

    return plant


def _on_output(change):
    """`change` gets the largest varied output of a run, and gives where it goes wrong, and to what."""

    def plant(proto, example):
        outputs = halfpixel.session(proto).run(example)
        index = max(range(len(outputs)), key=lambda at: (np.ptp(outputs[at]) > 0, outputs[at].size))
        model, right = ir.from_proto(proto), outputs[index]
        graph, wrong = model.graph, np.zeros(right.shape, bool)
        place, value = change(right)
        wrong[place] = True
        if not graph.outputs[index].shape.is_static():
            # The same places, counted from the end of each axis.
            wrong = _fitted(graph, wrong, graph.outputs[index])
        sound = graph.outputs[index]
        wide = _node(graph, "Cast", sound, to=onnx.TensorProto.DOUBLE)
        chosen = _node(graph, "Where", wrong, np.float64(value), wide)
        result = graph.outputs[index] = _node(graph, "Cast", chosen, to=int(sound.dtype))
        name, sound.name = sound.name, "fault_sound"
        result.name, result.type, result.shape = name, sound.type, sound.shape
        return ir.to_proto(model)

    return plant


def _fitted(graph, mask, like):
    shape = _node(graph, "Shape", like)
    missing = _node(graph, "Sub", shape, np.int64(mask.shape))
    pads = _node(graph, "Concat", missing, np.zeros(mask.ndim, np.int64), axis=0)
    return _node(
        graph, "Cast", _node(graph, "Pad", np.float32(mask), pads, mode="edge"), to=onnx.TensorProto.BOOL
    )


def _cut(graph, value, axis, start, stop, step=1):
    return _node(graph, "Slice", value, [start], [stop], [axis], [step])


def _rolled(graph, image, axis):
    return _node(graph, "Concat", _cut(graph, image, axis, 1, END), _cut(graph, image, axis, 0, 1), axis=axis)


def _last_row_from_the_top(graph, image, rows, columns, channels):
    return _node(graph, "Concat", _cut(graph, image, rows, 0, -1), _cut(graph, image, rows, 0, 1), axis=rows)


def _far_from(values, output):
    """Half the output's range away, or another label."""
    step = max((float(output.max()) - float(output.min())) / 2, 1 if output.dtype.kind in "iu" else 0)
    step = step or max(abs(float(output.max())) / 2, 0.5)
    return values.mean() + step * (
        1 if values.mean() <= (float(output.max()) + float(output.min())) / 2 else -1
    )


def _last_row(output):
    place = np.s_[..., -1] if output.ndim < 3 else np.s_[:, -1]
    return place, _far_from(output[place], output)


def _one_value(output):
    place = tuple(max(length - 3, length // 2) if length < 8 else length - 4 for length in output.shape)
    return place, _far_from(output[place], output)


DISTURBED_INPUTS = {
    "mirrored": _on_input(lambda graph, image, rows, columns, _: _cut(graph, image, columns, -1, -END, -1)),
    "upside down": _on_input(lambda graph, image, rows, *_: _cut(graph, image, rows, -1, -END, -1)),
    "channels swapped": _on_input(
        lambda graph, image, *axes: (
            _cut(graph, image, axes[2], -1, -END, -1) if image.shape[axes[2]] == 3 else None
        )
    ),
    "shifted by a pixel": _on_input(lambda graph, image, rows, columns, _: _rolled(graph, image, columns)),
    "last input row": _on_input(_last_row_from_the_top),
}
WRONG_OUTPUTS = {
    "last output row": _on_output(_last_row),
    "one output value": _on_output(_one_value),
    "constant output": _on_output(lambda output: (..., np.median(output))),
}
FAULTS = DISTURBED_INPUTS | WRONG_OUTPUTS


def example_input(proto):
    """Noise for each of the model's inputs."""
    return list(map(_noise, halfpixel.session(proto).inputs))


def _noise(info):
    shape = [dim if isinstance(dim, int) else 64 if axis else 1 for axis, dim in enumerate(info.shape)]
    unit = np.random.default_rng(0).random(shape)
    return (
        unit if info.dtype.kind == "f" else unit * 255 + np.iinfo(info.dtype).min * (info.dtype == np.int8)
    ).astype(info.dtype)
