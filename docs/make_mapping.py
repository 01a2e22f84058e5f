"""Writes the tables in docs/mapping.md, by converting each call. Run it from the repository's root."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from halfpixel._dialects import catalog
from halfpixel._dialects.tensorflow.crops import GLIMPSE_OPS, glimpse_op
from halfpixel._dialects.tensorflow.decoding import DECODE_OPS, decode_op
from halfpixel._formats.options import Options
from halfpixel._formats.table import open_source
from halfpixel._graph.builder import DOMAIN, Builder
from halfpixel._graph.image.onnx_emitter import emit_op
from halfpixel._report import OpReport, keywords_text
from halfpixel._translate.targets import TARGETS

PAGE = Path("docs/mapping.md")
HEADER = "| Call | `Resize` | At other sizes |\n|---|---|---|"
# The page's sizes: (height, width) of the input, and of the output.
SIZES = {
    "A": ((16, 16), (32, 32)),
    "B": ((48, 64), (23, 30)),
    "C": ((14, 26), (46, 11)),
    "?": ((None, None), (23, 30)),
}
# Beside float32, the types for which a framework has rules of its own.
FURTHER_DTYPES = {"tflite": ("uint8", "int16")}
_UNSHOWN = ("layout", "quantization")
# The page says once that Arm's rows are of this release.
_ARM_VERSION = ("version", "20.08")
_BOXES = [
    {"name": "boxes", "dtype": "float32", "shape": [None, 4]},
    {"name": "box_ind", "dtype": "int32", "shape": [None]},
]
_CONVERTED: dict[object, dict[str, list[OpReport]]] = {}


@dataclass(frozen=True)
class Row:
    framework: str
    # The op's name, its image's type and its settings, each with every value that has this outcome.
    values: dict[str, tuple[object, ...]]
    outcome: str

    def __str__(self) -> str:
        shown = {
            key: "/".join(map(str, values))
            for key, values in self.values.items()
            if (key, *values) != _ARM_VERSION and repr(values) != "(False,)"
        }
        op_type, dtype = shown.pop("op"), shown.pop("dtype")
        types = "" if dtype == "float32" else f" on {dtype}"
        return f"| `{op_type}({keywords_text(shown)})`{types} | {self.outcome} |"


def page() -> str:
    introduction = PAGE.read_text(encoding="utf-8").partition("\n## ")[0]
    sections = defaultdict(list)
    for row in _merged([*_resize_rows(), *_crop_rows(), *_decode_rows()]):
        sections[row.framework].append(f"{row}\n")
    return introduction + "".join(
        f"\n## {framework}\n\n{HEADER}\n{''.join(rows)}" for framework, rows in sections.items()
    )


def _merged(rows: list[Row]) -> list[Row]:
    """One row for those that have one outcome, and differ in one key."""
    for key in dict.fromkeys(key for row in rows for key in row.values):
        groups: dict[str, Row] = {}
        for row in rows:
            group = repr(replace(row, values=row.values | {key: ()} if key in row.values else row.values))
            if group in groups and key in row.values:
                both = groups[group].values[key] + row.values[key]
                row = replace(row, values=row.values | {key: both})
            groups[group] = row
        rows = list(groups.values())
    return rows


def _resize_rows() -> Iterator[Row]:
    for framework in (name for name in catalog.DIALECTS if name != "onnx"):
        for dtype in ("float32", *FURTHER_DTYPES.get(framework, ())):
            for op in {
                repr((op.op_type, op.settings)): op for op in catalog.resizes(framework, dtype)
            }.values():
                yield _row(framework, dtype, op.op_type, dict(op.settings), op)
    area = {"version": "20.08", "policy": "AREA", "border_mode": "REPLICATE", "layout": "NCHW"}
    yield _row("acl", "uint8", "NEScale", area)


def _crop_rows() -> Iterator[Row]:
    for method in ("bilinear", "nearest"):
        yield _row(
            "tensorflow", "float32", "CropAndResize", {"method": method, "boxes": [[0.1, 0.2, 0.7, 0.9]]}
        )
        yield _row("tensorflow", "float32", "CropAndResize", {"method": method}, takes_boxes=True)
    for op_type in GLIMPSE_OPS:
        builder, settings = Builder(), {"noise": "zero", "uniform_noise": False}
        image, offsets = (
            builder.input("image", np.float32, [1, 9, 9, 3]),
            builder.input("at", np.float32, [1, 2]),
        )
        emit_op(builder, "", glimpse_op("", op_type, settings), image, (4, 4), offsets)
        yield _line(
            "tensorflow", "float32", op_type, {"noise": "zero"}, dict.fromkeys(SIZES, builder.reports)
        )
    yield _row("acl", "float32", "NECropKernel", {"version": "20.08"}, takes_boxes=True)
    for method in ("BILINEAR", "NEAREST_NEIGHBOR"):
        yield _row("acl", "float32", "NECropResize", {"version": "20.08", "method": method}, takes_boxes=True)


def _decode_rows() -> Iterator[Row]:
    for op_type in DECODE_OPS:
        builder, op = Builder(), decode_op("", op_type, {})
        window = [builder.input("window", np.int32, [4])] if op.spec.windowed else []
        emit_op(builder, "", op, builder.input("file", np.uint8, [None]), *window)
        yield _line("tensorflow", "uint8", op_type, {}, dict.fromkeys(SIZES, builder.reports))


def _row(
    framework: str,
    dtype: str,
    op_type: str,
    settings: dict[str, Any],
    op: Any = None,
    takes_boxes: bool = False,
) -> Row:
    keys = {"layout": "NHWC", **settings} if framework == "mpsgraph" else dict(settings)
    top = {"version": keys.pop("version")} if "version" in keys else {}
    # Many calls share a rule, and so its outcome.
    rule = (op.spec, dtype) if op is not None and op.condition is None else object()
    reports = _CONVERTED.setdefault(rule, {})
    for label, (sides, size) in () if reports else SIZES.items():
        shape = (1, 3, *sides) if framework == "pytorch" or keys.get("layout") == "NCHW" else (1, *sides, 3)
        if op_type == "CropAndResize":
            keys["crop_size"] = size
        elif op_type != "NECropKernel":
            keys |= TARGETS[framework].size_keys(op, shape, size)
        inputs = [{"name": "image", "dtype": dtype, "shape": shape}, *_BOXES * takes_boxes]
        call = {"op": op_type, "inputs": [each["name"] for each in inputs], "output": "result", **keys}
        source = open_source({"framework": framework, **top, "inputs": inputs, "calls": [call]})
        reports[label] = source.build(Builder(), Options()).reports
    return _line(framework, dtype, op_type, settings, reports)


def _line(
    framework: str, dtype: str, op_type: str, settings: dict[str, Any], reports: dict[str, list[OpReport]]
) -> Row:
    """Each outcome once, after the sizes that it holds at."""
    standard: dict[str, list[str]] = defaultdict(list)
    own: dict[str, list[str]] = defaultdict(list)
    for label, found in reports.items():
        for text, outcomes in {
            _outcome(each): standard if each.emitted == "Resize" else own for each in found
        }.items():
            outcomes[text].append(label)
    # One custom op needs no sizes, since it takes those that are left.
    unlabelled = [*own] if len(own) == 1 else []
    cells = [
        "<br>".join(
            text if len(labels) == len(SIZES) or text in unlabelled else f"{' '.join(labels)}: {text}"
            for text, labels in each.items()
        )
        for each in (standard, own)
    ]
    values = {"op": op_type, **settings, "dtype": dtype}
    kept = {key: (value,) for key, value in values.items() if key not in _UNSHOWN}
    return Row(framework, kept, " | ".join(cells))


def _outcome(report: OpReport) -> str:
    if report.emitted != "Resize":
        return f"`{report.emitted.removeprefix(DOMAIN + '.')}`"
    words = (
        value if isinstance(value, str) else f"{key}={value}" for key, value in report.attributes.items()
    )
    return f"`{', '.join(words)}`"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
