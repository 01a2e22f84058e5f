"""The record of its source's image ops that a converted model carries. docs/record.md has the format."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Annotated, Any, Literal

import numpy as np

from halfpixel._limits import MAX_NODES, MAX_TENSOR_BYTES, check_limit
from halfpixel._parameters import AnyFloat, Between, ElementType, Factor, Text, read_object
from halfpixel._report import StepReport, located_dict
from halfpixel._sampling.ops import ImageOp, LocatedOp
from halfpixel.errors import HalfpixelError, InvalidModelError, UnsupportedError

KEY = "halfpixel.image_ops"
STEPS_KEY = "halfpixel.steps"
VERSION = 1


@dataclass(frozen=True)
class _Tensor:
    dtype: Literal[ElementType, "bfloat16", "string"]
    shape: Sequence[Annotated[int, Between(0, MAX_TENSOR_BYTES)] | None] | None = None


@dataclass(frozen=True)
class _Entry:
    name: Text
    framework: str
    op: str
    settings: dict  # type: ignore[type-arg]
    input: _Tensor
    output: _Tensor
    emitted: str
    channels_first: bool = False
    kernels: str | None = None
    factors: tuple[Factor | None, Factor | None] = (None, None)
    placement: Sequence[AnyFloat] | None = None
    notes: Sequence[Text] = ()
    # 0 or 1, where an unnumbered record has an entry for each pass of one resize.
    only_pass: Annotated[int, Between(0, 1)] | None = None


def write_record(ops: Sequence[LocatedOp]) -> dict[str, str]:
    """The metadata entry, if there is an image op."""
    entries = [
        {
            **located_dict(at),
            "emitted": at.emitted,
            "channels_first": at.spatial_axes == (2, 3),
            "kernels": at.op.kernels,
            "factors": at.factors,
            "placement": at.placement,
            "notes": at.op.notes,
            **({} if at.handle is None else {"only_pass": at.handle}),
        }
        for at in ops
        # It has no rule that the graph would not show.
        if at.emitted != "Slice"
    ]
    whole = {"version": VERSION, "ops": entries}
    return {KEY: json.dumps(whole, separators=(",", ":"), default=np.generic.item)} if entries else {}


def read_record(metadata: Mapping[str, str]) -> list[LocatedOp]:
    """Each op in its source's words alone, without a spec. Its handle is `only_pass`."""
    try:
        whole = json.loads(metadata.get(KEY, "[]"))
        if isinstance(whole, list):
            whole = {"version": VERSION, "ops": list(_migrated(whole))}
        if type(whole["version"]) is not int or not isinstance(whole["ops"], list):
            raise TypeError
        if whole["version"] == VERSION:
            check_limit("the number of ops", len(whole["ops"]), MAX_NODES)
            return [_located(read_object(_Entry, each, f"op {n}")) for n, each in enumerate(whole["ops"], 1)]
    except HalfpixelError as error:
        raise damaged(str(error)) from error
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise damaged("it is not JSON with a version and a list of ops.") from error
    raise UnsupportedError(
        f"the model's metadata {KEY!r} has version {whole['version']}, and this halfpixel reads {VERSION}. "
        "Upgrade halfpixel."
    )


def write_steps(steps: Sequence[StepReport]) -> dict[str, str]:
    return {STEPS_KEY: json.dumps({"version": VERSION, "steps": list(map(asdict, steps))})} if steps else {}


def read_steps(metadata: Mapping[str, str]) -> tuple[StepReport, ...]:
    """They are only words, so a later version's are listed too."""
    try:
        entries = json.loads(metadata[STEPS_KEY])["steps"] if STEPS_KEY in metadata else []
        return tuple(StepReport(str(entry["name"]), str(entry["action"])) for entry in entries)
    except (LookupError, RecursionError, TypeError, ValueError) as error:
        raise damaged("it is not JSON with a list of steps.", STEPS_KEY) from error


def damaged(cause: str, key: str = KEY) -> InvalidModelError:
    return InvalidModelError(f"the model's metadata {key!r} is damaged: {cause} Convert its source again.")


def _located(entry: _Entry) -> LocatedOp:
    op = ImageOp(entry.framework, entry.op, entry.settings, None, notes=tuple(entry.notes))
    before, after = (None if x.shape is None else tuple(x.shape) for x in (entry.input, entry.output))
    return LocatedOp(
        entry.name,
        replace(op, kernels=entry.kernels),
        *(before, entry.input.dtype, after, entry.output.dtype),
        axes=(2, 3) if entry.channels_first else None,
        factors=entry.factors,
        placement=None if entry.placement is None else tuple(entry.placement),
        emitted=entry.emitted,
        handle=entry.only_pass,
    )


def _migrated(entries: Sequence[Any]) -> Iterator[dict[str, Any]]:
    """An unnumbered record holds objects as {class name: fields}. Those classes need not exist any more."""
    only_pass = None
    for entry in entries:
        at, ((kind, spec),) = entry["op"]["LocatedOp"], entry["spec"].items()
        op, dtypes, words = at["op"]["ImageOp"], (at["input_dtype"], at["output_dtype"]), json.dumps(spec)
        is_first = op["framework"] in ("onnx", "pillow", "pytorch") and dtypes == ("uint8", "float32")
        only_pass = 0 if is_first else 1 if only_pass == 0 else None
        kernels = (
            "xnnpack" if "FOLDED" in words else "optimized" if "FixedPointGrid" in words else "reference"
        )
        yield {
            "name": at["name"],
            "framework": op["framework"],
            "op": op["op_type"],
            "settings": op["settings"]["dict"],
            "input": {"shape": at["input_shape"], "dtype": dtypes[0]},
            "output": {"shape": at["output_shape"], "dtype": dtypes[1]},
            "emitted": entry["emitted"],
            "channels_first": kind == "WindowMeanSpec" or spec.get("channels_first"),
            "kernels": kernels if op["framework"] == "tflite" else None,
            "factors": at.get("factors"),
            "placement": at.get("placement"),
            "notes": op.get("notes"),
            "only_pass": only_pass,
        }
