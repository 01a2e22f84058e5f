"""What every command shares: results on stdout, as text or JSON, and progress and errors on stderr."""

import errno
import json
import math
import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Annotated, Any, Protocol, TextIO

import typer

from halfpixel._files import check_output_path, silence, silenced
from halfpixel._report import printable
from halfpixel.errors import InvalidInputError

DIFFERENT, REFUSED = 1, 2
DEBUG_VARIABLE = "HALFPIXEL_DEBUG"

Advance = Callable[[int, int], None]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result, or the error, as JSON.")]


class Result(Protocol):
    def to_dict(self) -> Mapping[str, Any]: ...


def show(result: Result, as_json: bool) -> None:
    """Print a command's one result: its `to_dict()` as JSON, or else its `str`."""
    write(_json(result.to_dict()) if as_json else str(result))


def show_error(kind: str, message: str, as_json: bool) -> None:
    line = " ".join(message.splitlines())
    write(f"halfpixel: {line}", sys.stderr)
    if as_json:
        write(_json({"error": {"type": kind, "message": line}}))


def write(text: str, stream: TextIO | None = None) -> None:
    """Print text, with whatever a terminal would act on or cannot encode spelled as an escape."""
    stream = stream or sys.stdout
    shown = printable(text)
    encoding = stream.encoding or "utf-8"
    try:
        print(shown.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
    except OSError as error:
        # The second is how Windows reports a closed pipe.
        if error.errno not in (errno.EPIPE, errno.EINVAL):
            raise
        silence(stream.fileno())


def abandon_stdout() -> None:
    """After a broken pipe, so that Python's last flush does not fail too."""
    silence(sys.stdout.fileno())


def is_debugging() -> bool:
    return os.environ.get(DEBUG_VARIABLE, "") not in ("", "0")


def check_output(output: Path, *read: str | Path | None) -> None:
    """Refuse, before any work, an output that cannot be written or that is one of the files to be read."""
    check_output_path(output)
    if not os.access(output.resolve().parent, os.W_OK):
        raise InvalidInputError(f"cannot write {str(output)!r}: its folder is read-only.")
    for path in filter(None, read):
        for own in (Path(path), Path(path, "saved_model.pb")):
            if os.path.exists(output) and os.path.exists(own) and output.samefile(own):  # noqa: PTH110
                raise InvalidInputError(
                    f"writing {str(output)!r} would overwrite an input. Name another file."
                )


@contextmanager
def progress(doing: str, done: str | None = None) -> Iterator[Advance]:
    """A step of a command. A terminal shows `doing` meanwhile, and `done` is logged if the step succeeds.

    What frameworks print in the meantime is dropped, so that stdout holds only the result. A step that
    calls what this yields, with how much is done and how much there is, gets a bar.
    """
    start = time.monotonic()
    with ExitStack() as stack:
        advance: Advance = lambda done, total: None  # noqa: E731
        if not is_debugging():
            if sys.stderr.isatty():
                advance = stack.enter_context(_spinner(doing))
            # Never closed: a logger that is set up meanwhile keeps the stream that it found.
            nowhere = Path(os.devnull).open("w", encoding="utf-8", errors="ignore")  # noqa: SIM115
            for muting in (silenced(1), silenced(2), redirect_stdout(nowhere), redirect_stderr(nowhere)):
                stack.enter_context(muting)
        yield advance
    if done:
        write(f"{done} in {time.monotonic() - start:.1f} s", sys.stderr)


@contextmanager
def _spinner(text: str) -> Iterator[Advance]:
    from rich import progress as parts
    from rich.console import Console

    with os.fdopen(os.dup(2), "w", encoding=sys.stderr.encoding) as terminal:
        columns = parts.SpinnerColumn("line"), parts.TextColumn(text, markup=False)
        with parts.Progress(*columns, console=Console(file=terminal), transient=True) as shown:
            task = shown.add_task(text, total=None)
            with_bar = *columns, parts.BarColumn(), parts.TaskProgressColumn(), parts.TimeRemainingColumn()

            def advance(done: int, total: int) -> None:
                shown.columns = with_bar if total > 1 else columns
                shown.update(task, completed=done, total=total)

            yield advance


def _json(data: object) -> str:
    return json.dumps(_plain(data), indent=2, allow_nan=False)


def _plain(data: Any) -> Any:
    """With only what JSON can hold. A number that is not finite becomes null."""
    if isinstance(data, Mapping):
        return {str(key): _plain(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_plain(item) for item in data]
    if hasattr(data, "tolist"):
        return _plain(data.tolist())
    if isinstance(data, float):
        return data if math.isfinite(data) else None
    return data if data is None or isinstance(data, str | int) else str(data)
