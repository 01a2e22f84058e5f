"""How often, how narrowly and how fast identify finds the setting behind a real library's output.

python -m benchmarks.identify [CASES]
"""

import sys
import time

import numpy as np

import halfpixel
from halfpixel._verify.photos import photograph
from tests.identify.black_boxes import FRAMEWORKS, seeded_case
from tests.support.resizing import noise


def main(count: int) -> None:
    photo, rows = photograph(480, 640), []
    for seed in range(count):
        pixels = photo if seed // len(FRAMEWORKS) % 2 else noise(photo.shape, np.uint8, seed)
        case = seeded_case(seed, pixels, FRAMEWORKS[seed % len(FRAMEWORKS)])
        start, processor_start = time.perf_counter(), time.process_time()
        found = halfpixel.identify(case.input, case.output)
        seconds, processor_seconds = time.perf_counter() - start, time.process_time() - processor_start
        hit = found.matched and case.is_in(found.groups[0])
        rows.append((hit, len(found.groups[0]), sum(map(len, found.groups)), seconds, processor_seconds))
        if not hit:
            print(f"missed seed {seed}: {case.op.framework} {case.op.op_type} {case.op.settings}\n{found}")
    hits, first, ranked, seconds, processor_seconds = np.array(rows).T
    print(f"true setting in the first group: {hits.sum():.0f} of {count}")
    print(f"first group: median {np.median(first):.0f}, largest {first.max():.0f}, of {ranked.min():.0f}+")
    for name, times in (("seconds", seconds), ("processor seconds", processor_seconds)):
        print(f"{name}: median {np.median(times):.2f}, longest {times.max():.2f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 300)
