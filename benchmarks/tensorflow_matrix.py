"""Prints the matrix of TensorFlow image ops for halfpixel and tf2onnx, judged against live TensorFlow.

Run it from the repository's root: python -m benchmarks.tensorflow_matrix [--cases]
"""

import argparse
import logging
import os
from collections import Counter, defaultdict

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import tf2onnx

import halfpixel
from tests.formats.tensorflow.cases import CALLS
from tests.support.equivalence import Trial

VERDICTS = ("fails", "wrong", "equivalent", "exact")


def with_tf2onnx(function):
    model, _ = tf2onnx.convert.from_function(function, function.input_signature, opset=18)
    return halfpixel.session(model, native=False)


TOOLS = {
    "tf2onnx": with_tf2onnx,
    "halfpixel": lambda function: halfpixel.session(halfpixel.convert(function), native=False),
    "halfpixel --exact": lambda function: halfpixel.session(halfpixel.convert(function, exact=True)),
}


def verdict(trial, load):
    """The best promise that a tool's model keeps. It fails if it does not convert, load or run."""
    try:
        actual = load(trial.source).run(trial.inputs)[0]
    except Exception:
        return "fails"
    for name, check in (("exact", trial.assert_promised_level), ("equivalent", trial.assert_equivalent)):
        try:
            check(actual)
        except AssertionError:
            continue
        return name
    return "wrong"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", action="store_true", help="also print each case")
    prints_cases = parser.parse_args().cases
    logging.disable()
    counts = defaultdict(Counter)
    for call in CALLS:
        trial = Trial(call.case(), exact=True)
        verdicts = {tool: verdict(trial, load) for tool, load in TOOLS.items()}
        counts[call.family].update(verdicts.items())
        if prints_cases:
            print(f"{call!s:75}", *(f"{tool}: {found:10}" for tool, found in verdicts.items()))
    counts["**all**"] = sum(counts.values(), Counter())
    print(f"Each cell counts: {' / '.join(VERDICTS)}\n")
    print(f"| family | cases | {' | '.join(TOOLS)} |\n|{'---|' * (len(TOOLS) + 2)}")
    for family, count in counts.items():
        cells = [" / ".join(str(count[tool, found]) for found in VERDICTS) for tool in TOOLS]
        print(f"| {family} | {count.total() // len(TOOLS)} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
