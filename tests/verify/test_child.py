"""A source that crashes or hangs its runtime leaves this process whole."""

import os
import time
from contextlib import closing

import pytest

from halfpixel._runtime.child import ChildRunner
from halfpixel.errors import RunError


class Unruly:
    def run(self, feed, variant):
        print("frameworks print")
        {"crash": os.abort, "hang": lambda: time.sleep(60), "raise": lambda: [][0], "work": list}[variant]()
        return feed


@pytest.mark.slow
def test_each_failure_is_a_run_error_and_the_next_call_works(monkeypatch):
    with closing(ChildRunner("It", Unruly)) as runner:
        for variant, message in (("raise", "out of range"), ("crash", "It crashed")):
            with pytest.raises(RunError, match=message):
                runner.run([], variant)
            assert runner.run([7], "work") == [7]
    monkeypatch.setenv("HALFPIXEL_TIME_LIMIT", "0.2")
    with closing(ChildRunner("It", Unruly)) as runner, pytest.raises(RunError, match=r"took over 0\.2 s"):
        runner.run([], "hang")
