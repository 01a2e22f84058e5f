"""Runs the command line in this process."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass

import pytest

from halfpixel.__main__ import main


@dataclass(frozen=True)
class Finished:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=lambda word: pytest.fail(f"{word} is not JSON"))

    def assert_refused(self, *words):
        """Exit status 2, and one line on stderr that holds each of the words."""
        assert self.status == 2, self.out
        assert self.err.count("\n") == 1 and self.err.startswith("halfpixel: "), self.err
        assert "unexpected" not in self.err and all(word in self.err for word in words), self.err


def halfpixel(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    return Finished(stop.value.code, out.getvalue(), err.getvalue())
