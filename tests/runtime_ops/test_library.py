"""The library as a whole: its vector paths, its exports, and its life among threads and sessions."""

import os
import platform
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import halfpixel_ops
from tests.runtime_ops import calls
from tests.runtime_ops.digest import digest
from tests.support.systems import linux_only

ROOT = Path(__file__).parents[2]


def run_python(*arguments, **environment):
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=ROOT, env=os.environ | environment, capture_output=True, text=True)


@pytest.mark.parametrize("path", ["baseline", "avx2", "avx512", "vnni", "neon"])
@pytest.mark.slow
def test_vector_paths_give_the_same_bits(path):
    child = run_python("-m", "tests.runtime_ops.digest", HALFPIXEL_VECTOR_PATH=path)
    if path != "baseline" and "this processor has only" in child.stderr:
        pytest.skip(f"this {platform.machine()} processor lacks {path}")
    assert child.stdout.strip() == digest(), child.stderr


def test_unknown_vector_path():
    child = run_python("-m", "tests.runtime_ops.digest", HALFPIXEL_VECTOR_PATH="mmx")
    assert 'HALFPIXEL_VECTOR_PATH is "mmx", but this processor has only: baseline' in child.stderr


@linux_only
@pytest.mark.skipif(not shutil.which("nm"), reason="needs binutils")
def test_exports_only_its_entry_point():
    listing = subprocess.check_output(
        ["nm", "-D", "--defined-only", halfpixel_ops.get_library_path()], text=True
    )
    assert [line.split()[-1] for line in listing.splitlines()] == ["RegisterCustomOps"]


def test_finding_the_library_imports_nothing_heavy():
    script = "import halfpixel_ops, sys; halfpixel_ops.get_library_path(); print('numpy' in sys.modules)"
    assert run_python("-c", script).stdout.strip() == "False"


def test_missing_library_says_how_to_build_it(monkeypatch, tmp_path):
    monkeypatch.setattr("importlib.resources.files", lambda _: tmp_path)
    with pytest.raises(FileNotFoundError, match="has not been built: run `pip install"):
        halfpixel_ops.get_library_path()


@pytest.mark.parametrize("make_call", [calls.nearest, calls.bilinear, calls.separable, calls.crop_and_resize])
def test_eight_threads_on_one_session(make_call):
    rng = np.random.default_rng(0)
    candidates = [make_call(rng, largest=120) for _ in range(12)]
    feeds = [call.inputs for call in candidates if call.attributes == candidates[0].attributes]
    session = candidates[0].session(threads=2)

    def run(feed):
        return session.run(None, feed)[0].tobytes()

    expected = [run(feed) for feed in feeds]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(run, feeds * 8)) == expected * 8


def growth_in_a_thousand_sessions():
    def resident_bytes():
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    call = calls.bilinear(np.random.default_rng(0))
    outputs = {call.run().tobytes() for _ in range(100)}
    before = resident_bytes()
    outputs |= {call.run().tobytes() for _ in range(1000)}
    assert len(outputs) == 1
    return resident_bytes() - before


@linux_only
@pytest.mark.slow
def test_a_thousand_sessions_leave_memory_flat():
    """In a process of its own, since what earlier tests left behind moves this one's memory."""
    code = "from tests.runtime_ops.test_library import growth_in_a_thousand_sessions as f; print(f())"
    child = run_python("-c", code)
    assert child.returncode == 0, child.stderr
    assert int(child.stdout) < 2**20
