"""Time exact conversions, run by onnxruntime with our library, beside every peer that can do the job.

    python -m benchmarks.speed [--filter REGEX] [--rounds N] [--models FOLDER]

docs/performance.md explains the method and holds the figures.
"""

import argparse
import ctypes
import os
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks import speed_jobs as jobs
from benchmarks import speed_runners as runners
from benchmarks.speed_jobs import ORT_FIRST, ORT_LAST, PEERS, TF

OURS, BODY, FLOOR = "halfpixel", "no library", "floor"
NEAR_FLOOR = 1.15
TWO_THREAD_GAIN = 1.6
CROP_BODY_COST = 10
# Timing one model twice differs by about this much.
NOISE = 1.03

HD, VGA, MASK, FEATURES = (1, 1080, 1920, 3), (1, 480, 640, 3), (1, 65, 65, 21), (1, 64, 64, 256)
SMALL, TWICE_VGA, FULL_MASK, TWICE_FEATURES = (224, 224), (960, 1280), (513, 513), (128, 128)
SHRINK, ENLARGE = "1080x1920x3 to 224x224", "480x640x3 to 960x1280"


@dataclass
class Row:
    name: str
    job: Callable
    factor: float = 1  # How many times as fast as the fastest of `rivals` it should be.
    rivals: tuple = tuple(PEERS)


resize = partial(partial, jobs.tensorflow_resize)
ROWS = [
    Row(f"bilinear {SHRINK}", resize(HD, SMALL)),
    Row(f"bilinear {ENLARGE}", resize(VGA, TWICE_VGA), 1.2),
    Row("bilinear 65x65x21 to 513x513", resize(MASK, FULL_MASK), 1.3),
    Row("bilinear 64x64x256 to 128x128", resize(FEATURES, TWICE_FEATURES), 1.1),
    Row(f"antialiased bilinear {SHRINK}", resize(HD, SMALL, antialias=True), 3),
    Row(f"antialiased lanczos3 {SHRINK}", resize(HD, SMALL, "lanczos3", antialias=True), 3),
    Row(f"area {SHRINK}", resize(HD, SMALL, "area"), 1.1),
    Row(
        "crop_and_resize, 300 of 14x14 from 50x50x256",
        partial(jobs.crop_and_resize, (1, 50, 50, 256), 300, (14, 14)),
        1.1,
    ),
    Row("crop_and_resize, 300 of 32x32 from 480x640x3", partial(jobs.crop_and_resize, VGA, 300, (32, 32))),
    Row(
        "TFLite float 65x65x21 to 513x513",
        partial(jobs.tflite_resize, MASK, FULL_MASK),
        2,
        (ORT_FIRST, ORT_LAST),
    ),
    Row(f"channels first {SHRINK}", partial(jobs.channels_first_resize, HD, SMALL)),
    Row(f"channels first nearest {SHRINK}", partial(jobs.channels_first_resize, HD, SMALL, "nearest")),
    Row(f"channels first bicubic {SHRINK}", partial(jobs.channels_first_resize, HD, SMALL, "bicubic")),
    Row(f"channels first {ENLARGE}", partial(jobs.channels_first_resize, VGA, TWICE_VGA)),
    Row("channels first 64x64x256 to 128x128", partial(jobs.channels_first_resize, FEATURES, TWICE_FEATURES)),
    Row(f"uint8 to float {SHRINK}", resize(HD, SMALL, dtype="uint8")),
    Row(f"uint8 to float, antialiased {SHRINK}", resize(HD, SMALL, antialias=True, dtype="uint8")),
    Row(f"TFLite int8 {SHRINK}", partial(jobs.tflite_resize, HD, SMALL, "int8")),
    Row("TFLite int8 65x65x21 to 513x513", partial(jobs.tflite_resize, MASK, FULL_MASK, "int8")),
    Row(f"ACL U8 {SHRINK}", partial(jobs.acl_resize, HD, SMALL)),
    Row(f"ACL U8 {ENLARGE}", partial(jobs.acl_resize, VGA, TWICE_VGA)),
    Row(f"nearest {SHRINK}", resize(HD, SMALL, "nearest")),
    Row(f"nearest {ENLARGE}", resize(VGA, TWICE_VGA, "nearest")),
    Row(f"bicubic {SHRINK}", resize(HD, SMALL, "bicubic")),
    Row(f"bicubic {ENLARGE}", resize(VGA, TWICE_VGA, "bicubic")),
    Row("batch of 32, 256x256x3 to 224x224", resize((32, 256, 256, 3), SMALL)),
    Row(f"unknown size {SHRINK}", resize(HD, SMALL, open_sides=True)),
    Row(f"unknown size, antialiased {SHRINK}", resize(HD, SMALL, antialias=True, open_sides=True)),
    Row("small, 16x16x3 to 32x32", resize((1, 16, 16, 3), (32, 32)), 1, (ORT_FIRST, ORT_LAST)),
    Row("DecodePng, 1080p", partial(jobs.decode, ".png"), 1.25, (TF,)),
    Row("DecodeJpeg, 1080p", partial(jobs.decode, ".jpg"), 1, (TF,)),
    Row("PNG file to normalised 224x224", partial(jobs.decode, ".png", SMALL)),
    Row("JPEG file to normalised 224x224", partial(jobs.decode, ".jpg", SMALL)),
]

# Each makes a job of `scale` times the work.
SCALING = {
    "bilinear, enlarging": lambda scale: jobs.tensorflow_resize(
        (1, 480 * scale, 640, 3), (960 * scale, 1280)
    ),
    "antialiased bilinear": lambda scale: jobs.tensorflow_resize(
        (1, 1080 * scale, 1920, 3), (224 * scale, 224), antialias=True
    ),
    "area": lambda scale: jobs.tensorflow_resize((1, 1080 * scale, 1920, 3), (224 * scale, 224), "area"),
    "crop_and_resize": lambda scale: jobs.crop_and_resize((1, 50, 50, 256), 100 * scale, (14, 14)),
}

TFLITE_MODELS = {
    "selfie segmentation": "selfie_segmentation.tflite",
    "DeepLab": "deeplabv3_mnv2_dm05*.tflite",
}


def print_header(title, *columns):
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")


def print_row(*cells):
    texts = [f"{float(f'{cell:.3g}'):g}" if isinstance(cell, float) else cell or "" for cell in cells]
    print(f"| {' | '.join(texts)} |", flush=True)


def time_row(row, rounds):
    """Times by (runner, threads)."""
    job = row.job()
    model = job.convert(exact=True)
    contenders = {OURS: runners.onnx_model(model, job.arrays), **job.peers}
    calls = {(name, threads): runner(threads) for threads in (1, 2) for name, runner in contenders.items()}
    if job.has_floor:
        calls[FLOOR, 1] = runners.memory_floor(job.arrays[0], calls[OURS, 1]()[0])
    if not job.decodes:
        calls[BODY, 1] = runners.onnx_model(model, job.arrays, native=False)(1)
    return runners.least_times(calls, rounds)


def at_floor(times):
    return times[OURS, 1] <= NEAR_FLOOR * times.get((FLOOR, 1), 0)


def speed_up(row, times, threads):
    return min(times[name, threads] for name in row.rivals if (name, threads) in times) / times[OURS, threads]


def report_rows(rows, rounds):
    print_header("One thread, ms", "job", OURS, *PEERS, FLOOR, BODY, "speed-up", "target", "result")
    results = []
    for row in rows:
        times = time_row(row, rounds)
        results.append(times)
        gain = speed_up(row, times, 1)
        rivals = "the fastest" if len(row.rivals) == len(PEERS) else "TF" if TF in row.rivals else "Resize"
        result = "pass" if gain >= row.factor else "pass (floor)" if at_floor(times) else "**miss**"
        cells = [times.get((name, 1)) for name in (OURS, *PEERS, FLOOR, BODY)]
        print_row(row.name, *cells, f"{gain:.2f}x", f"{row.factor}x {rivals}", result)

    print_header("A crop without the library, ms", "job", OURS, BODY, "times as long", "result")
    for row, times in zip(rows, results, strict=True):
        if row.name.startswith("crop_and_resize"):
            cost = times[BODY, 1] / times[OURS, 1]
            print_row(
                row.name,
                times[OURS, 1],
                times[BODY, 1],
                cost,
                "pass" if cost <= CROP_BODY_COST else "**miss**",
            )

    print_header("Two threads, ms", "job", OURS, *PEERS, "speed-up", "over one thread", "result")
    for row, times in zip(rows, results, strict=True):
        gain = times[OURS, 1] / times[OURS, 2]
        if (BODY, 1) not in times or times[
            OURS, 1
        ] < 0.05:  # One thread does these, and pays nothing for two.
            result = "pass (serial)" if gain >= 0.9 else "**miss**"
        else:
            result = "pass" if gain >= TWO_THREAD_GAIN else "pass (floor)" if at_floor(times) else "**miss**"
        cells = [times.get((name, 2)) for name in (OURS, *PEERS)]
        print_row(row.name, *cells, f"{speed_up(row, times, 2):.2f}x", f"{gain:.2f}x", result)


def scratch_kilobytes(call):
    """How far one run lifts the resident memory, once onnxruntime holds the output. Linux only."""
    if sys.platform != "linux":
        return None

    def peak():
        return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])

    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = peak()
    call()
    return str(peak() - before)


def report_scaling(makers, rounds):
    print_header(
        "Ten times the work, one thread",
        "job",
        "ms",
        "ten times, ms",
        "ratio",
        "scratch, kB",
        "ten times, kB",
    )
    for name, make_job in makers.items():
        sized = {scale: make_job(scale) for scale in (1, 10)}
        calls = {
            scale: runners.onnx_model(job.convert(exact=True), job.arrays)(1) for scale, job in sized.items()
        }
        times = runners.least_times(calls, rounds)
        print_row(name, times[1], times[10], times[10] / times[1], *map(scratch_kilobytes, calls.values()))


def report_models(makers, rounds):
    print_header(
        "Whole models, ms",
        "model",
        "default",
        "exact",
        "default, two threads",
        "exact, two threads",
        "result",
    )
    for name, make_job in makers.items():
        job = make_job()
        models = {exact: runners.onnx_model(job.convert(exact=exact), job.arrays) for exact in (False, True)}
        calls = {(exact, threads): model(threads) for threads in (1, 2) for exact, model in models.items()}
        times = runners.least_times(calls, 4 * rounds)
        ratio = times[True, 1] / times[False, 1]
        print_row(name, *times.values(), f"{'pass' if ratio <= NOISE else '**miss**'} ({ratio:.2f})")


def find_models(folder):
    paths = (
        {name: next(folder.rglob(pattern), None) for name, pattern in TFLITE_MODELS.items()} if folder else {}
    )
    return {name: partial(jobs.tflite_model, path) for name, path in paths.items() if path} | {
        "U-Net": jobs.unet
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--filter", type=re.compile, default="", help="time only the rows whose names match")
    parser.add_argument("--rounds", type=int, default=8, help="turns that each runner gets")
    parser.add_argument(
        "--models",
        type=Path,
        default=os.environ.get("HALFPIXEL_TEST_DATA"),
        help="a folder that holds the public .tflite models",
    )
    arguments = parser.parse_args()
    wanted = arguments.filter.search
    print(f"{runners.versions()}; {os.cpu_count()} processors")
    if rows := [row for row in ROWS if wanted(row.name)]:
        report_rows(rows, arguments.rounds)
    if makers := {name: maker for name, maker in SCALING.items() if wanted(f"scaling {name}")}:
        report_scaling(makers, arguments.rounds)
    if makers := {
        name: maker for name, maker in find_models(arguments.models).items() if wanted(f"model {name}")
    }:
        report_models(makers, arguments.rounds)


if __name__ == "__main__":
    main()
