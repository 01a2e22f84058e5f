"""Options that several commands take, and how their text is read."""

import math
import re
from collections.abc import Sequence
from typing import Annotated, Any

import typer

from halfpixel._formats.options import ONLY_INPUT
from halfpixel.errors import InvalidInputError

SourceArgument = Annotated[
    str, typer.Argument(metavar="SOURCE", help="A model file or folder, or a call description.")
]
AsArmnnOption = Annotated[
    bool,
    typer.Option("--as-armnn", help="Read a .tflite as Arm NN's parser does, which drops some resize flags."),
]
PreprocessOption = Annotated[
    str | None,
    typer.Option(
        "--preprocess",
        metavar="PIPELINE",
        help="Put this in front of the model: a Hugging Face or timm config, or a call description.",
    ),
]
DecodeOption = Annotated[bool, typer.Option("--decode", help="The pipeline takes an image file's bytes.")]
BackendOption = Annotated[
    str | None,
    typer.Option(
        "--backend", metavar="pillow|torchvision", help="Which processor a Hugging Face config means."
    ),
]
RuntimeOption = Annotated[
    str | None,
    typer.Option("--runtime", metavar="NAME", help="Where the model runs: onnxruntime, openvino or opencv."),
]
LikeOption = Annotated[
    str | None,
    typer.Option(
        "--like",
        metavar="FRAMEWORK",
        help="Whose pixels an ONNX model was meant to give: pytorch, tensorflow, onnx or onnxruntime.",
    ),
]
ShapeOption = Annotated[
    list[str] | None,
    typer.Option(
        "--shape",
        metavar="[NAME=]1,224,224,3",
        help="Fix an input's shape; ? leaves a dimension dynamic. Repeat it for each input.",
    ),
]
SignatureOption = Annotated[
    str | None, typer.Option("--signature", metavar="KEY", help="Which signature of the source to take.")
]
InputsOption = Annotated[
    list[str] | None,
    typer.Option("--inputs", metavar="A,B", help="Where a .pb or .tflite graph is to begin."),
]
OutputsOption = Annotated[
    list[str] | None,
    typer.Option("--outputs", metavar="A,B", help="Where a .pb or .tflite graph is to end."),
]
RangeOption = Annotated[
    str | None,
    typer.Option(
        "--range",
        metavar="BLACK,WHITE",
        help="The values of black and white in an image input. By default 0,1 for floats.",
    ),
]
FilesArgument = Annotated[
    list[str] | None,
    typer.Argument(metavar="[INPUT]...", help="Images, .npy or .npz files. NAME=PATH picks the input."),
]

_DYNAMIC = ("?", "-1", "none", "null")


def source_options(
    shapes: Sequence[str] | None,
    signature: str | None,
    inputs: Sequence[str] | None,
    outputs: Sequence[str] | None,
) -> dict[str, Any]:
    """The keywords of every command that reads a source."""
    return {
        "shapes": parse_shapes(shapes or ()),
        "signature": signature,
        "inputs": listed_names(inputs),
        "outputs": listed_names(outputs),
    }


def parse_shapes(texts: Sequence[str]) -> dict[str, list[int | None]]:
    shapes: dict[str, list[int | None]] = {}
    for text in texts:
        name, _, listed = text.rpartition("=")
        dims = re.split(r"\s*[,x]\s*|\s+", listed.lower().strip(" []()").rstrip(","))
        if not all(dim in _DYNAMIC or (dim.isdecimal() and int(dim) > 0) for dim in dims):
            raise InvalidInputError(
                f"--shape {text!r} must list positive dimensions, as in image=1,224,224,3."
            )
        name = name or ONLY_INPUT
        if name in shapes:
            raise InvalidInputError(
                f"--shape {text!r} is the second for one input. Write each as NAME=SHAPE."
            )
        shapes[name] = [None if dim in _DYNAMIC else int(dim) for dim in dims]
    return shapes


def parse_range(text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    try:
        black, white = map(float, re.split(r",|\.\.|:", text))
    except ValueError:
        black = white = math.nan
    if not math.isfinite(white - black) or black == white:
        raise InvalidInputError(f"--range {text!r} must be two different numbers, as in 0,255 or -1,1.")
    return black, white


def named_paths(files: Sequence[str] | None) -> list[str]:
    """Every path that the PATH and NAME=PATH arguments could stand for."""
    return [text.split("=", cut)[-1] for text in files or () for cut in range(text.count("=") + 1)]


def listed_names(texts: Sequence[str] | None) -> list[str]:
    return [name.strip() for text in texts or () for name in text.split(",") if name.strip()]
