"""Plant faults in right conversions, and print what `verify` says of each.

    python -m benchmarks.planted_faults FOLDER... [--filter REGEX] [--seed N]

docs/verify.md holds the table. The exit status is 1 if a verdict is wrong.
"""

import argparse
import re
import sys
from pathlib import Path

import halfpixel
from tests.support.faults import FAULTS, example_input


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--filter", type=re.compile, default="", help="only the models whose paths match")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    paths = sorted(path for folder in arguments.folders for path in folder.rglob("*"))
    print("| model | right | " + " | ".join(FAULTS) + " |\n" + "|---" * (len(FAULTS) + 2) + "|")
    wrong = 0
    for path in (each for each in paths if each.is_file() and arguments.filter.search(str(each))):
        try:
            model = halfpixel.convert(path).model
        except halfpixel.HalfpixelError:
            continue
        example = example_input(model)
        right, *planted = (
            halfpixel.verify(path, each, seed=arguments.seed).verdict if each else "-"
            for each in (model, *(plant(model, example) for plant in FAULTS.values()))
        )
        wrong += (right != "match") + sum(verdict not in ("differ", "-") for verdict in planted)
        print(f"| {path.parent.name}/{path.name} | {right} | {' | '.join(planted)} |", flush=True)
    sys.exit(int(wrong > 0))


if __name__ == "__main__":
    main()
