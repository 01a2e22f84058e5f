"""Keeps a framework in another process, which a damaged model may crash or hang without harm."""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from halfpixel._limits import OUT_OF_MEMORY
from halfpixel._runtime.runner import Arrays, InnerTensors, SourceInfo, Stage
from halfpixel._sampling.ops import LocatedOp
from halfpixel.errors import HalfpixelError, InvalidInputError, RunError

TIME_LIMIT_VARIABLE = "HALFPIXEL_TIME_LIMIT"
_DEFAULT_SECONDS = 300
_SERVE = f"from {__name__} import serve; serve()"


class RunnerDiedError(RunError):
    """The process crashed, or ran out of time."""


class Child:
    """An object made by `factory(*arguments)`. After a crash, the next call starts a new process."""

    def __init__(self, framework: str, factory: Callable[..., object], *arguments: object) -> None:
        self._framework, self._recipe = framework, (factory, arguments)
        self._process: subprocess.Popen[bytes] | None = None
        self._seconds = _time_limit()

    def close(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            process.kill()
            with suppress(OSError), process:
                pass

    def call(self, method: str, *arguments: object) -> Any:
        messages: list[object] = [(method, arguments)]
        if self._process is None:
            messages.insert(0, self._recipe)
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _SERVE],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            )
        process = self._process
        assert process.stdin and process.stdout
        with _deadline(self._seconds, process.kill) as expired:
            try:
                process.stdin.writelines(map(pickle.dumps, messages))
                process.stdin.flush()
                reply = pickle.load(process.stdout)
            # On Windows, a closed pipe is no BrokenPipeError.
            except (OSError, EOFError, pickle.UnpicklingError) as error:
                status = process.wait()
                self.close()
                late = f"took over {self._seconds:g} s ({TIME_LIMIT_VARIABLE} sets that limit)"
                fate = late if expired.is_set() else f"crashed (exit status {status})"
                raise RunnerDiedError(f"{self._framework} {fate}") from error
            except BaseException:
                # After an interrupt, the reply would be taken for the next call's.
                self.close()
                raise
        if isinstance(reply, HalfpixelError):
            raise reply
        return reply


class ChildRunner(Child):
    """Where that object is a Runner."""

    def describe(self) -> SourceInfo:
        return self.call("describe")  # type: ignore[no-any-return]

    def run(self, feed: Arrays, variant: str) -> list[np.ndarray]:
        return list(self.call("run", feed, variant))

    def trace(self, feed: Arrays, variant: str) -> list[LocatedOp]:
        return list(self.call("trace", feed, variant))

    def run_op(self, call: LocatedOp, variant: str) -> np.ndarray:
        return np.asarray(self.call("run_op", call, variant))

    def tap(self, feed: Arrays, variant: str) -> InnerTensors | None:
        return self.call("tap", feed, variant)  # type: ignore[no-any-return]

    def stages(self, feed: Arrays) -> list[Stage]:
        return []


def serve() -> None:
    """The child's side: answer calls until the parent closes the pipe."""
    replies = os.fdopen(os.dup(1), "wb")
    # Frameworks print.
    os.dup2(2, 1)
    requests = os.fdopen(0, "rb")
    factory, recipe = pickle.load(requests)
    runner = None
    while requests.peek(1):
        method, arguments = pickle.load(requests)
        try:
            runner = runner or factory(*recipe)
            reply = getattr(runner, method)(*arguments)
        except HalfpixelError as error:
            reply = error
        except MemoryError:
            reply = RunError(OUT_OF_MEMORY)
        except Exception as error:
            reply = RunError(" ".join(str(error).split()) or type(error).__name__)
        pickle.dump(reply, replies)
        replies.flush()


def _time_limit() -> float:
    text = os.environ.get(TIME_LIMIT_VARIABLE) or str(_DEFAULT_SECONDS)
    with suppress(ValueError):
        if float(text) > 0:
            return min(float(text), threading.TIMEOUT_MAX)
    raise InvalidInputError(f"{TIME_LIMIT_VARIABLE} must be a positive number of seconds, not {text!r}.")


@contextmanager
def _deadline(seconds: float, stop: Callable[[], None]) -> Iterator[threading.Event]:
    expired = threading.Event()

    def expire() -> None:
        expired.set()
        stop()

    timer = threading.Timer(seconds, expire)
    timer.start()
    try:
        yield expired
    finally:
        timer.cancel()
