"""Gives a pipeline's results the axes and types of a model's inputs, or says why they do not fit."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from halfpixel._formats.descriptions.building import resolve, write_calls
from halfpixel._formats.descriptions.call import Context, Step
from halfpixel._formats.descriptions.description import Description, Entry
from halfpixel._formats.descriptions.steps.channels import Arranging, Picking
from halfpixel._formats.descriptions.steps.values import Pointwise
from halfpixel._formats.options import Options
from halfpixel._formats.pipelines.foreign import ForeignCall
from halfpixel._formats.source import InputTraits
from halfpixel._graph.builder import Builder
from halfpixel._graph.values import dtype_of, shape_of
from halfpixel._limits import MAX_STORED_TABLE_DIM, check_limit
from halfpixel._runtime.tensors import ValueInfo, fixed_shape
from halfpixel._shapes import Shape, as_shape, shape_text, shapes_agree
from halfpixel.errors import InvalidInputError

# By rank: channels last, and channels first.
_LAYOUTS = {2: ("HW", "HW"), 3: ("HWC", "CHW"), 4: ("NHWC", "NCHW")}
_CHANNELS = (1, 2, 3, 4)


@dataclass(frozen=True)
class Fitting(ForeignCall):
    parts: Mapping[str, Step]

    is_ours = True
    label = "the step that fits the model's input"

    def steps(self, context: Context) -> Mapping[str, Step]:
        return self.parts


@dataclass(frozen=True)
class Fitted:
    """A pipeline whose first outputs are values for the model's inputs at `fed`."""

    description: Description
    fed: tuple[int, ...]


def fitting_call(beside: Entry, tensor: str, output: str, layout: str, target: str, dtype: str) -> Entry:
    parts = {"layout": Arranging(layout, target), "cast": Pointwise([], target, dtype)}
    return replace(beside, call=Fitting((tensor,), output, parts))


def image_layout(info: ValueInfo, traits: InputTraits, own: str) -> str | None:
    """None for an input that is no image. Where nothing shows the channel axis, it is where `own` has it."""
    shape = (None,) * 4 if info.shape is None else as_shape(info.shape)
    if len(shape) not in _LAYOUTS or info.encoded_image:
        return None
    last, first = _LAYOUTS[len(shape)]
    is_first = own.endswith("CHW") if traits.channels_first is None else traits.channels_first
    layouts = [first, last] if is_first else [last, first]
    channels = [shape[layout.index("C")] if "C" in layout else 1 for layout in layouts]
    # A batch of one gray image is one channel, first.
    for allowed in (_CHANNELS, (None,)):
        for layout, count in zip(layouts, channels, strict=True):
            if count in allowed:
                return layout
    return None


def fit(
    description: Description, options: Options, inputs: Sequence[ValueInfo], traits: Iterable[InputTraits]
) -> Fitted:
    """`options` are the pipeline's, and their `inputs` may name the model's image input."""
    tensors, (_, layouts) = write_calls(description, Builder(), options), resolve(description)
    known, image = dict(zip((info.name for info in inputs), traits, strict=False)), description.outputs[0]
    notes, entries, fed, outputs = list(description.notes), list(description.entries), [], []
    chosen = _image_input(inputs, known, image, options.inputs)
    for name in description.outputs:
        info = chosen if name == image else next((x for x in inputs if x.name == name and x != chosen), None)
        if info is None:
            continue
        given = ValueInfo(name, dtype_of(tensors[name]), shape_of(tensors[name]))
        if name == image:
            parts = _image_steps(given, layouts[name], info, known[info.name], notes)
        elif info.shape is None or _fills(as_shape(given.shape or ()), _one(as_shape(info.shape))):
            parts = _batch_steps(as_shape(info.shape or ()), "NHW" if layouts[name] == "NHW" else "")
            parts |= (
                {"cast": Pointwise([], "", np.dtype(info.dtype).name)} if given.dtype != info.dtype else {}
            )
        else:
            notes.append(
                f"The model's input {name!r} has another shape than the pipeline's, so it stays an input."
            )
            continue
        fed.append(inputs.index(info))
        outputs.append(f"{name}/fitted" if parts else name)
        if parts:
            entries.append(replace(entries[-1], call=Fitting((name,), outputs[-1], parts)))
    # What a description's author asks for is kept. A processor gives things that only some models take.
    taken = {image, *(inputs[index].name for index in fed)}
    kept = (
        [] if description.framework == "transformers" else [x for x in description.outputs if x not in taken]
    )
    whole = replace(description, entries=tuple(entries), outputs=(*outputs, *kept), notes=tuple(notes))
    return Fitted(replace(whole, is_pipeline=True), tuple(fed))


def _image_input(
    inputs: Sequence[ValueInfo], traits: Mapping[str, InputTraits], output: str, named: Sequence[str]
) -> ValueInfo:
    images = [
        x
        for x in inputs
        if x.dtype is not None and x.dtype.kind in "fiu" and image_layout(x, traits[x.name], "")
    ]
    for choice in (
        [x for x in images if x.name in named],
        *([] if named else [[x for x in images if x.name == output], images]),
        [x for x in images if not named and len(x.shape or "NCHW") == 4],
        [x for x in images if not named and len(x.shape or "NCHW") == 4 and 3 in (x.shape or ())[1::2]],
    ):
        if len(choice) == 1:
            return choice[0]
    listed = ", ".join(f"{x.name!r} ({x.dtype} {shape_text(fixed_shape(x))})" for x in inputs)
    if not images:
        raise InvalidInputError(
            f"the model takes no image for the pipeline to give. Its inputs are {listed}."
        )
    raise InvalidInputError(
        f"say with --inputs which one input of the model takes the pipeline's image: {listed}."
    )


def _image_steps(
    given: ValueInfo, layout: str, info: ValueInfo, traits: InputTraits, notes: list[str]
) -> dict[str, Step]:
    target, shape = image_layout(info, traits, layout), as_shape(given.shape or ())
    assert target is not None
    if len(layout) != len(shape):
        raise InvalidInputError(f"the pipeline's result, of the shape {shape_text(shape)}, is no image.")
    lengths = {"N": 1, "C": 1} | dict(zip(layout, shape, strict=True))
    due = (None,) * len(target) if info.shape is None else as_shape(info.shape)
    # One image is repeated to fill a fixed batch.
    repeats = target[0] == "N" and lengths["N"] == 1
    ours = tuple(lengths[axis] for axis in target)
    lacks_axis = any(lengths[axis] != 1 for axis in layout if axis not in target)
    if lacks_axis or not _fills(ours, _one(due) if repeats else due):
        sizes = "sizes that depend on the image, " if None in ours else ""
        raise InvalidInputError(
            f"the pipeline gives {sizes}{shape_text(shape)} ({layout}), where the model's input "
            f"{info.name!r} takes {shape_text(due)} ({target}). Change the pipeline's size, or export the "
            "model for that one."
        )
    steps: dict[str, Step] = {} if layout == target else {"layout": Arranging(layout, target)}
    steps |= _type_steps(given, info, traits, target, notes)
    if repeats and (batch := _batch_steps(due, target)):
        notes.append(f"The model takes batches of {due[0]}, so the image is repeated to fill one.")
        steps |= batch
    return steps


def _fills(ours: Shape, due: Shape) -> bool:
    """Past the batch, a length that depends on the image fills no fixed one."""
    return shapes_agree(ours, due) and not any(
        x is None and y for x, y in zip(ours[1:], due[1:], strict=True)
    )


def _one(shape: Shape) -> Shape:
    return (1, *shape[1:])


def _batch_steps(shape: Shape, layout: str) -> dict[str, Step]:
    count = shape[0] if shape and layout else None
    check_limit("the batch that one image is to fill", count or 0, MAX_STORED_TABLE_DIM)
    return {"batch": Picking([0] * count, layout, [1], axis="N")} if count and count > 1 else {}


def _type_steps(
    given: ValueInfo, info: ValueInfo, traits: InputTraits, layout: str, notes: list[str]
) -> dict[str, Step]:
    ours, due = np.dtype(given.dtype), np.dtype(info.dtype)
    scale, zero_point = traits.quantization or (None, 0)
    if ours == due:
        return {}
    if ours.kind == "f" and due.kind in "iu" and scale:
        return {"quantize": Pointwise([("divide by", [scale])], layout, due.name, zero_point=zero_point)}
    # Where the model's black is -128 and its white 127, each level has its own integer.
    if (ours.name, due.name, zero_point) == ("uint8", "int8", -128) and np.isclose(
        scale or 0, [1, 1 / 255], rtol=1e-3
    ).any():
        return {"quantize": Pointwise([], layout, due.name, zero_point=zero_point)}
    if due.kind == "f" or (np.can_cast(ours, due) and not scale):
        if ours.kind != "f" and due.kind == "f":
            notes.append(f"The model takes {due}, and gets the pipeline's {ours} values unscaled.")
        return {"cast": Pointwise([], layout, due.name)}
    remedy = f"End it with a Cast to {'float32, scaled as the model was trained' if scale else due}"
    if traits.scales_pixels:
        remedy = "The model scales its own pixels, so take the rescaling and normalising out of the pipeline"
    raise InvalidInputError(
        f"the pipeline gives {ours}, where the model's input {info.name!r} takes {due}. {remedy}."
    )
