"""From an image file's bytes to five public models' logits: halfpixel beside onnxruntime-extensions.

    python -m benchmarks.preprocessing FOLDER [PHOTO...] [--filter REGEX]

It needs torchvision, transformers, timm, onnxscript and onnxruntime-extensions. It downloads the models, and
keeps their ONNX exports in FOLDER. docs/preprocessing.md holds the table. The exit status is 1 if a logit of
halfpixel's differs.
"""

import argparse
import io
import re
import sys
import timeit
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import onnxruntime_extensions
import timm
import torch
import transformers
from huggingface_hub import snapshot_download
from onnxruntime_extensions.tools import pre_post_processing as steps
from PIL import Image

import halfpixel
from halfpixel._verify.photos import photograph
from tests.support.pipelines import MEAN, STD, encoded

# The nearest that onnxruntime-extensions has to each: its resize, its crop, and the mean and deviation.
MODELS = {
    "microsoft/resnet-50": ((256,), 224, MEAN, STD),
    "google/vit-base-patch16-224": ((224,), 224, [0.5] * 3, [0.5] * 3),
    "facebook/dinov2-small": ((256,), 224, MEAN, STD),
    "facebook/detr-resnet-50": ((800,), None, MEAN, STD),
    "timm/resnet18.a1_in1k": ((235,), 224, MEAN, STD),
}
OPSET = 18


class FirstOutput(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, pixel_values, pixel_mask=None):
        result = self.model(pixel_values, *([] if pixel_mask is None else [pixel_mask]))
        return result if isinstance(result, torch.Tensor) else result[0]


def load(name, folder):
    """The model, and its Python preprocessing from a file's bytes to its inputs."""
    if name.startswith("timm/"):
        model = timm.create_model(f"local-dir:{folder}", pretrained=True)
        transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
        return model, lambda file: {"pixel_values": transform(opened(file).convert("RGB"))[None].numpy()}
    kind = {"detr": "ForObjectDetection", "dinov2": ""}.get(name.split("/")[1].split("-")[0])
    model = getattr(transformers, f"AutoModel{'ForImageClassification' if kind is None else kind}")
    processor = transformers.AutoImageProcessor.from_pretrained(folder, backend="pil")
    upright = transformers.image_utils.load_image
    return model.from_pretrained(folder), lambda file: dict(
        processor(upright(opened(file)), return_tensors="np")
    )


def opened(file):
    return Image.open(io.BytesIO(file))


def export(model, feed, path):
    sides = {"pixel_values": {2: "height", 3: "width"}, "pixel_mask": {1: "height", 2: "width"}}
    names = [name for name in sides if name in feed]
    torch.onnx.export(
        FirstOutput(model).eval(),
        tuple(torch.from_numpy(feed[name]) for name in names),
        path,
        input_names=names,
        output_names=["logits"],
        dynamic_axes=sides if "pixel_mask" in feed else None,
        opset_version=OPSET,
        dynamo=False,
    )


def with_extensions(resize, crop, mean, std):
    """From a file's bytes to pixel_values."""
    value = steps.create_named_value
    edges = [value(name, onnx.TensorProto.FLOAT, [1, 3, "height", "width"]) for name in "xy"]
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("Identity", ["x"], ["y"])], "none", edges[:1], edges[1:]
    )
    model = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", OPSET)], ir_version=8)
    pipeline = steps.PrePostProcessor([value("image", onnx.TensorProto.UINT8, ["bytes"])], OPSET)
    pipeline.add_pre_processing(
        [
            steps.ConvertImageToBGR(),
            steps.ReverseAxis(axis=2, dim_value=3),
            steps.Resize(*resize),
            *([steps.CenterCrop(crop, crop)] if crop else []),
            steps.ChannelsLastToChannelsFirst(),
            steps.ImageBytesToFloat(),
            steps.Normalize(list(zip(mean, std, strict=True))),
            steps.Unsqueeze([0]),
        ]
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.register_custom_ops_library(onnxruntime_extensions.get_library_path())
    session = onnxruntime.InferenceSession(pipeline.run(model).SerializeToString(), options)
    return lambda file: session.run(None, {"image": np.frombuffer(file, np.uint8)})[0]


def made_up_files():
    """The last one lies on its side, as a phone stores it."""
    sizes = [(1080, 1920), (375, 500), (640, 427), (3024, 4032)]
    files = [encoded(photograph(*size, seed)) for seed, size in enumerate(sizes)]
    return [*files, encoded(photograph(300, 411), "PNG")], encoded(photograph(480, 640), orientation=6)


def measure(name, cache, files, turned):
    folder = snapshot_download(name, allow_patterns=["*.json", "*.safetensors"])
    (model, python), path = load(name, folder), cache / f"{name.replace('/', '--')}.onnx"
    if not path.exists():
        export(model, python(files[0]), path)
    plain, theirs = halfpixel.session(path), with_extensions(*MODELS[name])
    ours = halfpixel.session(halfpixel.convert(path, exact=True, preprocess=folder, decode=True))
    errors = []
    for file in (*files, turned):
        (expected,), pixels = plain.run(feed := python(file)), theirs(file)
        mask = {"pixel_mask": np.ones((1, *pixels.shape[2:]), np.int64)} if "pixel_mask" in feed else {}
        results = ours.run(file)[0], plain.run({"pixel_values": pixels, **mask})[0]
        errors.append([np.abs(each - expected).max() for each in results])
    alone = halfpixel.session(halfpixel.convert(folder, exact=True, decode=True), threads=1)
    times = (
        min(timeit.repeat(lambda run=run: run(files[0]), number=1, repeat=9))
        for run in (python, theirs, alone.run)
    )
    own, other = np.array(errors).T
    cells = [f"{own.max():g}", f"{other[:-1].min():.2f} to {other[:-1].max():.2f}", f"{other[-1]:.2f}"]
    print(f"| {name} | {' | '.join([*cells, *(f'{1000 * each:.0f}' for each in times)])} |", flush=True)
    return own.max()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("photos", type=Path, nargs="*")
    parser.add_argument("--filter", type=re.compile, default="", help="only the models whose names match")
    arguments = parser.parse_args()
    arguments.folder.mkdir(exist_ok=True)
    torch.set_num_threads(1)
    files, turned = made_up_files()
    files += [path.read_bytes() for path in arguments.photos]
    print(
        "| model | halfpixel | extensions | extensions, EXIF | Python, ms | extensions, ms | halfpixel, ms |"
    )
    print("|---" * 7 + "|")
    names = filter(arguments.filter.search, MODELS)
    sys.exit(int(max(measure(name, arguments.folder, files, turned) for name in names) > 0))


if __name__ == "__main__":
    main()
