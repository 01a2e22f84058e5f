"""Time exact preprocessing pipelines beside the fastest libraries, joined by hand.

    python -m benchmarks.pipeline_speed [--filter REGEX] [--rounds N]

It needs PyTorch, cykooz.resizer and simplejpeg. docs/performance.md has the method and the figures.
The exit status is 1 if a result of halfpixel's is not its library's, bit for bit.
"""

import argparse
import io
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import cv2
import cykooz_resizer as fir
import numpy as np
import simplejpeg
import torch
from PIL import Image

import halfpixel
from benchmarks import speed_runners as runners
from benchmarks.speed import OURS, print_header, print_row
from halfpixel._verify.photos import photograph
from tests.support.image_files import saved
from tests.support.pipelines import MEAN, STD, UNIT, calls

SIZES = [(375, 500), (1080, 1920), (3024, 4032)]
SHORTER_SIDE, CROP, LETTERBOX, GRAY, BATCH = 256, 224, 640, 114, 32
NEW_SIZES = 10
PILLOW, FASTEST = "Pillow and NumPy", "the fastest"
_FIR_FILTERS = {"bilinear": fir.FilterType.bilinear, "bicubic": fir.FilterType.catmull_rom}
_GAIN = (1 / 255 / np.float32(STD))[:, None, None]
_OFFSET = (np.float32(MEAN) / np.float32(STD))[:, None, None]

photo = cache(photograph)


@dataclass
class Job:
    ours: Callable
    expected: np.ndarray
    peers: dict[str, Callable]


def resized_size(image):
    """Width and height, for a landscape."""
    return SHORTER_SIDE * image.shape[1] // image.shape[0], SHORTER_SIDE


def pillow_resize(image, method):
    return np.asarray(Image.fromarray(image).resize(resized_size(image), Image.Resampling[method.upper()]))


def torch_resize(image, method):
    planes, size = torch.from_numpy(image)[None].permute(0, 3, 1, 2), resized_size(image)[::-1]
    return (
        torch.nn.functional.interpolate(planes, size, mode=method, antialias=True)[0].permute(1, 2, 0).numpy()
    )


def fir_resize(image, method):
    """A call that resizes from and to images that fast_image_resize already holds."""
    source = fir.ImageData(image.shape[1], image.shape[0], fir.PixelType.U8x3, image.tobytes())
    target, resizer = fir.ImageData(*resized_size(image), fir.PixelType.U8x3), fir.Resizer()
    options = fir.ResizeOptions(fir.ResizeAlg.convolution(_FIR_FILTERS[method]))

    def resize():
        resizer.resize(source, target, options)
        return np.frombuffer(target.get_buffer(), np.uint8).reshape(SHORTER_SIDE, -1, 3)

    return resize


def cropped(image):
    top, left = (round((side - CROP) / 2) for side in image.shape[:2])
    return image[top : top + CROP, left : left + CROP].transpose(2, 0, 1)


def normalised(image):
    """The quickest in NumPy, which does not keep torchvision's bits."""
    planes = cropped(image).astype(np.float32, order="C")
    planes *= _GAIN
    planes -= _OFFSET
    return planes


def with_pillow(image):
    unit = cropped(pillow_resize(image, "bicubic")).astype(np.float32) / 255
    return (unit - np.float32(MEAN)[:, None, None]) / np.float32(STD)[:, None, None]


def classifier(method="bicubic", steps=4):
    entries = [
        {"op": "Resize", "size": SHORTER_SIDE, "interpolation": method},
        {"op": "CenterCrop", "size": CROP},
        {"op": "ToTensor"},
        {"op": "Normalize", "mean": MEAN, "std": STD},
    ]
    return calls("torchvision", *entries[:steps])


def ours(pipeline, array, **options):
    run = runners.onnx_model(halfpixel.convert(pipeline, exact=True, **options).model, [array])(1)
    return lambda: run()[0]


def resizing_peers(image, method):
    return {"fast_image_resize": fir_resize(image, method), "PyTorch": partial(torch_resize, image, method)}


def normalising_peers(image):
    return {
        name: lambda call=call: normalised(call()) for name, call in resizing_peers(image, "bicubic").items()
    }


def file_with_pillow(file):
    return with_pillow(np.asarray(Image.open(io.BytesIO(file))))


def resize(method, image):
    return Job(
        ours(classifier(method, 1), image), pillow_resize(image, method), resizing_peers(image, method)
    )


def resize_and_normalise(image):
    return Job(ours(classifier(), image), with_pillow(image), normalising_peers(image))


def new_sizes(image):
    """More sizes take turns than the kernel keeps tables for."""
    images = [np.ascontiguousarray(image[:, cut:]) for cut in range(NEW_SIZES)]
    session = halfpixel.session(halfpixel.convert(classifier(), exact=True), threads=1)
    peers = [normalising_peers(each) for each in images]

    def in_turn(calls):
        return lambda: [call() for call in calls]

    return Job(
        in_turn([lambda x=x: session.run(x)[0] for x in images]),
        np.stack([with_pillow(each) for each in images]),
        {name: in_turn([each[name] for each in peers]) for name in peers[0]},
    )


def from_file(file_format, image):
    file = saved(image, file_format, quality=90)
    array, pillow = np.frombuffer(file, np.uint8), partial(file_with_pillow, file)
    if file_format == "JPEG":
        name, decode, resize = "simplejpeg, PyTorch", partial(simplejpeg.decode_jpeg, file), torch_resize
        peers = {name: lambda: normalised(resize(decode(), "bicubic")), PILLOW: pillow}
    else:
        decode, resizes = partial(cv2.imdecode, array, cv2.IMREAD_COLOR_RGB), normalising_peers(image)
        peers = {f"OpenCV, {name}": lambda call=call: (decode(), call()) for name, call in resizes.items()}
    return Job(ours(classifier(), array, decode=True), pillow(), peers)


def letterbox(image):
    def with_opencv():
        height = round(image.shape[0] * LETTERBOX / image.shape[1])
        top, resized = (LETTERBOX - height) // 2, cv2.resize(image, (LETTERBOX, height))
        padded = cv2.copyMakeBorder(
            resized, top, LETTERBOX - height - top, 0, 0, cv2.BORDER_CONSTANT, value=[GRAY] * 3
        )
        return cv2.dnn.blobFromImage(padded, 1 / 255, swapRB=True)

    steps = [{"op": "letterbox", "size": LETTERBOX}, {"op": "cvtColor", "code": "BGR2RGB"}, UNIT]
    pipeline = calls("opencv", *steps, {"op": "Transpose", "perm": [2, 0, 1]})
    return Job(ours(pipeline, image), with_opencv(), {"OpenCV": with_opencv})


def batch(image):
    files = [saved(image, "JPEG", quality=90)] * BATCH
    session = halfpixel.session(halfpixel.convert(classifier(), exact=True, decode=True), threads=1)
    expected = np.stack([file_with_pillow(files[0])] * BATCH)
    one, two = (lambda count=count: session.run_batch(files, workers=count)[0] for count in (1, 2))
    return Job(two, expected, {"one thread": one})


# Each job, and how many times as fast as a peer it should be.
ROWS = {
    "bicubic resize": (partial(resize, "bicubic"), {FASTEST: 1}),
    "bilinear resize": (partial(resize, "bilinear"), {FASTEST: 1}),
    "resize, crop, normalise": (resize_and_normalise, {FASTEST: 1.5}),
    f"the same from {NEW_SIZES} arrays, each of a new size": (new_sizes, {FASTEST: 1.5}),
    "the same from a JPEG file": (partial(from_file, "JPEG"), {FASTEST: 1.4, PILLOW: 4}),
    "the same from a PNG file": (partial(from_file, "PNG"), {FASTEST: 1.8}),
    "letterbox": (letterbox, {FASTEST: 1.5}),
    f"{BATCH} JPEG files on two threads": (batch, {FASTEST: 1.8}),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--filter", type=re.compile, default="", help="time only the rows whose names match")
    parser.add_argument("--rounds", type=int, default=8, help="turns that each runner gets")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    print_header("Pipelines, ms", "job", "image", OURS, "peer", "its time", "speed-up", "target", "result")
    all_exact = True
    for name, (make_job, targets) in ROWS.items():
        for height, width in SIZES:
            if not arguments.filter.search(f"{name} {width}x{height}"):
                continue
            job = make_job(photo(height, width))
            is_exact = np.array_equal(np.squeeze(job.ours()), job.expected.squeeze())
            all_exact &= is_exact
            times = runners.least_times({OURS: job.ours, **job.peers}, arguments.rounds)
            for rival, factor in targets.items():
                peer = min(job.peers, key=times.get) if rival == FASTEST else rival
                gain = times[peer] / times[OURS]
                result = "**other bits**" if not is_exact else "pass" if gain >= factor else "**miss**"
                cells = [times[OURS], peer, times[peer], f"{gain:.2f}x", f"{factor}x", result]
                print_row(name, f"{width}x{height}", *cells)
    return 0 if all_exact else 1


if __name__ == "__main__":
    sys.exit(main())
