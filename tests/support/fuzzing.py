"""Damaged data, and the command line of each mutations module, which runs its mutants for a while."""

import copy
import itertools
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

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
