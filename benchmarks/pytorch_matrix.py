"""The table of docs/pytorch.md: PyTorch's image ops as exported, repaired and converted. Run from the root.

python -m benchmarks.pytorch_matrix
"""

from collections import Counter, defaultdict

from tests.support.pytorch_cases import CASES, EXPORTERS, converted_directly, exports, judged

_GROUP = 12


def main():
    counts = defaultdict(Counter)
    for first in range(0, len(CASES), _GROUP):
        cases = CASES[first : first + _GROUP]
        for case, model in converted_directly(cases):
            for row in (case.family, "all"):
                counts[row].update(["cases", *["direct"] * (not case.is_right_every_way(model))])
        for exporter in EXPORTERS:
            for case, model in exports(cases, exporter):
                outcome = judged(case, model, exporter)
                facts = {
                    "exported": True,
                    "wrong": not outcome.is_right,
                    "still wrong": not outcome.is_repaired,
                    "false alarms": outcome.is_flagged and outcome.is_right,
                    "missed": not (outcome.is_flagged or outcome.is_right),
                    "lost": outcome.is_lost,
                }
                for row in (case.family, "all"):
                    counts[row].update((exporter, fact) for fact, holds in facts.items() if holds)
    print(f"| | cases | {' | '.join(map(str, EXPORTERS))} | wrong when converted directly |")
    for row in sorted(counts, key="all".__eq__):
        count = counts[row]
        cells = [
            " / ".join(str(count[x, fact]) for fact in ("exported", "wrong", "still wrong"))
            for x in EXPORTERS
        ]
        print(f"| {row} | {count['cases']} | {' | '.join(cells)} | {count['direct']} |")
    for fact in ("false alarms", "missed", "lost"):
        print(f"{fact}: {[counts['all'][exporter, fact] for exporter in EXPORTERS]}")


if __name__ == "__main__":
    main()
