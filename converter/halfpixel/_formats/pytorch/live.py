"""Runs one image op in PyTorch itself, and watches the ops of whatever else runs there."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from halfpixel._dialects.pytorch import aten
from halfpixel._dialects.pytorch.aten import AtenCall
from halfpixel._formats.pytorch.environment import failing_as, require
from halfpixel._runtime.flow import Effect, FlowStep
from halfpixel._runtime.runner import InnerTensors
from halfpixel._sampling.grids import Axis
from halfpixel._sampling.ops import LocatedOp
from halfpixel.errors import RunError

# Given an op, its arguments and its result.
Watcher = Callable[[Any, Sequence[Any], Any], None]
_DTYPES = ("torch.float32", "torch.float16", "torch.uint8")
_EFFECTS = dict.fromkeys(("cat", "clone", "stack", "_unsafe_view", "roll"), Effect.MOVES)
_EFFECTS |= dict.fromkeys(("argmax", "argmin", "eq", "ne", "gt", "ge", "lt", "le"), Effect.LABELS)
_EFFECTS |= dict.fromkeys(("topk", "sort", "nms", "nonzero"), Effect.SELECTS)


def pytorch_name() -> str:
    return f"PyTorch {require().__version__.partition('+')[0]}"


def as_array(tensor: Any) -> np.ndarray:
    """A copy, since a later op may write in place."""
    return np.array(tensor.detach().cpu().numpy())


def is_channels_last(tensor: Any) -> bool:
    """Where that makes nearest run in another kernel. It takes a fake tensor too."""
    if (
        getattr(tensor, "ndim", 0) not in (4, 5)
        or not isinstance(tensor.shape[1], int)
        or tensor.shape[1] <= 3
    ):
        return False
    return str(tensor.stride(1)) == "1" and str(tensor.stride(-1)) == str(tensor.shape[1])


def run_op(call: LocatedOp) -> np.ndarray:
    """On its channels-last operands."""
    torch, settings = require(), dict(call.op.settings)
    with failing_as("PyTorch failed", RunError):
        image, *others = (torch.from_numpy(np.array(operand)) for operand in call.operands)
        image = image.movedim(-1, 1)
        image = image if settings.pop("channels_last", False) else image.contiguous()
        if call.op.op_type == "grid_sample":
            result = torch.nn.functional.grid_sample(image, others[0], **settings)
        elif call.op.op_type == "roi_align":
            boxes = torch.cat([others[1][:, None].to(others[0]), others[0]], 1)
            result = require("torchvision").ops.roi_align(image, boxes, others[2].tolist(), **settings)
        else:
            is_line = settings.pop("dimensions", 2) == 1
            size = {} if "scale_factor" in settings else {"size": others[0].tolist()[is_line:]}
            result = torch.nn.functional.interpolate(image[:, :, 0] if is_line else image, **size, **settings)
            result = result[:, :, None] if is_line else result
        return as_array(result.movedim(1, -1))


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    class Mode(require("torch.utils._python_dispatch").TorchDispatchMode):  # type: ignore[misc]
        def __torch_dispatch__(self, op: Any, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
            result = op(*arguments, **(keywords or {}))
            watcher(op, (*arguments, *(keywords or {}).values()), result)
            return result

    with Mode():
        yield


class ImageOpWatcher:
    """Collects image ops, under the names that PyTorch's exporter gives them."""

    def __init__(self) -> None:
        self.calls: list[LocatedOp] = []
        self._counts: Counter[str] = Counter()

    def __call__(self, op: Any, arguments: Sequence[Any], result: Any) -> None:
        call = AtenCall(op.overloadpacket.__name__, arguments[1:])
        if call.op not in (*aten.RESIZES, *aten.WARPS, "roi_align") or str(arguments[0].dtype) not in _DTYPES:
            return
        if traced := _traced(call, arguments[0], result):
            stem = call.op.replace("_adaptive", "adaptive").replace("grid_sampler_2d", "grid_sampler")
            name = f"{stem}_{self._counts[stem]}" if self._counts[stem] else stem
            self._counts[stem] += 1
            self.calls.append(LocatedOp.traced(name, *traced, len(self.calls)))


def _traced(call: AtenCall, tensor: Any, result: Any) -> tuple[Any, tuple[np.ndarray, ...]] | None:
    image, size = np.moveaxis(as_array(tensor), 1, -1), np.array(result.shape[2:])
    if call.op in aten.RESIZES:
        resize = call.interpolate(image.dtype)
        if resize is None or resize.dimensions != len(size) or call.is_plain_pool(tensor.shape[2:]):
            return None
        if resize.dimensions == 1:
            image, size = image[:, None], np.array([1, *size])
        ops = replace(resize, channels_last=is_channels_last(tensor)).ops()
        op, operands = next(x for x in ops if x.applies(*map(Axis.of, image.shape[-3:-1], size[-2:]))), [size]
    elif call.op == "roi_align":
        boxes = as_array(call.arguments[0])
        op, operands = call.regions(), [boxes[:, 1:], boxes[:, 0].astype(np.int64), size]
    else:
        op, operands = call.warp(), [as_array(call.arguments[0])]
    return (op.channels_last(), (image, *operands)) if image.ndim == len(op.spec.sampled_axes) + 2 else None


class TensorWatcher:
    """Collects every tensor that the inputs reach, and how each was made."""

    def __init__(self, inputs: Sequence[Any]) -> None:
        # Each tensor is kept, so that no other takes its id. One that is written in place gets a new key.
        self._keys: dict[int, tuple[Any, Any]] = {
            id(tensor): (index, tensor) for index, tensor in enumerate(inputs)
        }
        self._inputs, self._steps = range(len(inputs)), list[FlowStep]()
        self._arrays: dict[Any, np.ndarray] = {}

    def __call__(self, op: Any, arguments: Sequence[Any], result: Any) -> None:
        name = op.overloadpacket.__name__
        if not (read := [self._keys[id(x)][0] for x in _flat(arguments) if id(x) in self._keys]):
            return
        effect, made = Effect.MOVES if op.is_view else _EFFECTS.get(name, Effect.COMPUTES), []
        for index, tensor in enumerate(x for x in _flat([result]) if hasattr(x, "is_floating_point")):
            made.append(key := (len(self._steps), index))
            self._keys[id(tensor)] = (key, tensor)
            if effect is not Effect.MOVES and "bfloat" not in str(tensor.dtype):
                self._arrays[key] = as_array(tensor)
        self._steps.append(
            FlowStep(effect, read, made, name=f"{name} (op {len(self._steps) + 1} of the run)")
        )

    def inner(self, outputs: Sequence[Any]) -> InnerTensors:
        keys = [self._keys.get(id(tensor), (("output", index),))[0] for index, tensor in enumerate(outputs)]
        arrays = self._arrays | {key: as_array(tensor) for key, tensor in zip(keys, outputs, strict=True)}
        return InnerTensors(self._steps, self._inputs, keys, arrays)


def _flat(values: Sequence[Any]) -> Iterator[Any]:
    for value in values:
        yield from _flat(value) if isinstance(value, list | tuple) else [value]
