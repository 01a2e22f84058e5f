"""The table of docs/targets.md: what becomes of each model in each runtime, and after each tool.

python -m benchmarks.deployment_matrix
"""

import logging
import os
from collections import defaultdict

from tests.convert.matrix import CAUGHT, MODELS, REFUSED, RIGHT, WAYS, WRONG, Journey
from tests.support.runtimes import shared_processes


def main():
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
    logging.disable(logging.WARNING)
    found = defaultdict(list)
    with shared_processes():
        for model in MODELS:
            journey = Journey(model)
            for way in WAYS:
                found[way, journey.outcome(way)].append(model.name)
    outcomes = (RIGHT, REFUSED, CAUGHT, WRONG)
    print(f"| of {len(MODELS)} models |", " | ".join(outcomes), "|\n|---|---|---|---|---|")
    for way in WAYS:
        print(f"| {way} |", " | ".join(str(len(found[way, each])) for each in outcomes), "|")
    for (way, outcome), names in found.items():
        if names and outcome != RIGHT:
            print(f"{way}, {outcome}: {'; '.join(names)}")


if __name__ == "__main__":
    main()
