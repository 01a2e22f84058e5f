"""Damaged data, and the command line of each mutations module, which runs its mutants for a while."""

import copy
import itertools
import tempfile
import time
import traceback
import warnings
from collections import Counter
from pathlib import Path

from halfpixel import HalfpixelError

_SLOW_SECONDS = 5


def fuzz(converts, seconds, first_seed=0):
    """Calls `converts(seed, folder)`, prints each fault and slow seed, and returns whether any failed."""
    end, outcomes = time.monotonic() + float(seconds), Counter()
    with tempfile.TemporaryDirectory() as folder:
        for seed in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count(int(first_seed))):
            began = time.process_time()
            try:
                outcomes["converted" if converts(seed, Path(folder)) else "refused"] += 1
            except Exception:
                outcomes["faults"] += 1
                print(f"seed {seed}: {traceback.format_exc(-3)}", flush=True)
            if time.process_time() - began > _SLOW_SECONDS:
                print(f"seed {seed} is slow", flush=True)
    print(", ".join(f"{outcomes[kind]} {kind}" for kind in ("converted", "refused", "faults")))
    return outcomes["faults"] > 0


def succeeds(action):
    """False for a HalfpixelError of one short line. Any other error is raised, and so is a warning."""
    try:
        with warnings.catch_warnings(action="error"):
            action()
    except HalfpixelError as error:
        assert str(error).isprintable() and len(str(error)) < 1500, str(error)
        # These two are last resorts, which name no cause.
        assert "not valid ONNX" not in str(error) and "would not run" not in str(error), str(error)
        return False
    return True


def with_bytes_changed(data, rng):
    """Cut short, or with a few bytes replaced. Headers lie at both ends, so those get the most."""
    if rng.random() < 0.15:
        return data[: rng.randrange(len(data) + 1)]
    changed = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        near = rng.randrange(min(len(data), 160))
        at = rng.choice([near, len(data) - 1 - near, rng.randrange(len(data))])
        new = rng.choice([rng.randbytes(1), rng.randbytes(1), b"\0", b"\xff\xff\xff\x7f", b"\xff" * 4, b"9"])
        changed[at : at + len(new)] = new
    return bytes(changed)


def with_one_value_wrong(tree, values):
    """JSON data with each entry in turn replaced by each of `values`, or left out."""
    yield from values
    for key in tree if isinstance(tree, dict) else range(len(tree)) if isinstance(tree, list) else ():
        changed = copy.copy(tree)
        for wrong in with_one_value_wrong(tree[key], values):
            changed[key] = wrong
            yield changed
        del changed[key]
        yield changed


def pick(rng, *options):
    """One of the options as it is, where `rng.choice` would make an array of them."""
    return options[rng.integers(len(options))]
