"""Store the models that a release writes, and pin what it says of them, for test_released_models.py.

git worktree add ../release COMMIT
PYTHONPATH=../release/converter python -m tests.project.release_models COMMIT

The private names in released_facts.py must be that release's: if they have moved since, run this from the
release's own checkout. A release's files are never written again: they stand for what users have stored.
"""

import io
import json
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import tensorflow as tf

import halfpixel
from tests.project import released_facts as facts
from tests.project.released_cases import CASES, options_of

FOLDER = Path(__file__).parent / "released"
TARGETS = ("onnx", "tensorflow", "tflite", "armnn", "acl", "mpsgraph", "pytorch", "opencv", "pillow")


def write_source(case, folder):
    """A TensorFlow function has no file. The test traces it again."""
    if isinstance(case.source, dict):
        (folder / "source.json").write_text(json.dumps(case.source), encoding="utf-8")
    elif isinstance(case.source, bytes):
        (folder / "source.tflite").write_bytes(case.source)
    elif case.by_way_of_tflite:
        halfpixel.convert(case.traced(tf), exact=True, to="tflite").save(folder / "source.tflite")
    return next(folder.glob("source.*"), None) or case.traced(tf)


def translations(model, own, number):
    """To the op's own framework, and to each of the others in turn."""
    others = [target for target in TARGETS if target != own]
    found = {target: facts.translated(model, target) for target in (own, others[number % len(others)])}
    # Where a release misses the op in its own framework, a later one may do better.
    if any(op["verdict"] == "no equivalent" for op in found[own]):
        del found[own]
    return found


def store(name, number, folder):
    case, options, model = CASES[name], options_of(name), folder / "model.onnx"
    folder.mkdir()
    source = write_source(case, folder)
    conversion = halfpixel.convert(source, **options)
    conversion.save(model)
    (output,) = halfpixel.session(model, threads=1).run(case.inputs)
    np.savez(folder / "arrays.npz", *case.inputs, output=output)
    return {
        "options": options,
        "levels": facts.levels(conversion),
        "inspect": facts.inspected(model),
        "translate": translations(model, name.partition("-")[0], number),
        "verify": facts.verified(source, model, case.inputs, options),
    }


def pins_text(pins):
    """A line for each fact."""
    models = (
        f' "{name}": {{\n'
        + ",\n".join(f'  "{key}": {json.dumps(fact)}' for key, fact in pin.items())
        + "\n }"
        for name, pin in pins.items()
    )
    return "{\n" + ",\n".join(models) + "\n}\n"


def archive(folder):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w:xz", preset=9) as tar:
        for path in sorted(folder.glob("*/*")):
            entry = tarfile.TarInfo(path.relative_to(folder).as_posix())
            entry.size = path.stat().st_size
            tar.addfile(entry, io.BytesIO(path.read_bytes()))
    return file.getvalue()


def main(release):
    if any(FOLDER.glob(f"{release}.*")):
        sys.exit(f"The models of {release} are stored already.")
    with tempfile.TemporaryDirectory() as scratch:
        pins = {name: store(name, number, Path(scratch, name)) for number, name in enumerate(CASES)}
        FOLDER.mkdir(exist_ok=True)
        (FOLDER / f"{release}.tar.xz").write_bytes(archive(Path(scratch)))
    (FOLDER / f"{release}.json").write_text(pins_text(pins), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
