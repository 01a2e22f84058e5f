"""The commands as one program, in which every error becomes one line."""

from typing import Annotated

import typer

from halfpixel import __version__
from halfpixel._cli import console
from halfpixel._convert.command import convert
from halfpixel._identify.command import identify
from halfpixel._inspect.command import inspect
from halfpixel._limits import OUT_OF_MEMORY
from halfpixel._run.command import run
from halfpixel._runtime.build import build_text
from halfpixel._translate.command import translate
from halfpixel._verify.command import verify
from halfpixel.errors import HalfpixelError

COMMANDS = (
    convert,
    run,
    identify,
    verify,
    inspect,
    translate,
)


def run_command(arguments: list[str]) -> int:
    """The exit status. Only an interrupt is raised."""
    try:
        return _dispatch(arguments or ["--help"])
    except Exception as error:
        if console.is_debugging() or isinstance(error.__cause__ or error.__context__, KeyboardInterrupt):
            raise
        console.show_error(*_explained(error), "--json" in arguments)
        return console.REFUSED


def _dispatch(arguments: list[str]) -> int:
    # Help is plain text, so that nothing typed is ever read as markup.
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.callback(context_settings={"help_option_names": ["-h", "--help"]})(_halfpixel)
    for command in COMMANDS:
        app.command()(command)
    group = typer.main.get_command(app)
    # Not group.main(), which exits with 1 on a broken pipe and prints several lines for a usage error.
    try:
        with group.make_context("halfpixel", arguments) as context:
            group.invoke(context)
    except typer.Exit as stop:
        return stop.exit_code
    except BrokenPipeError:
        console.abandon_stdout()
    return 0


def _show_version(wanted: bool) -> None:
    if wanted:
        console.write(f"halfpixel {__version__}\n{build_text()}")
        raise typer.Exit


def _halfpixel(
    version: Annotated[
        bool,
        typer.Option(
            "--version",
            callback=_show_version,
            is_eager=True,
            help="Show the version, and what the build holds.",
        ),
    ] = False,
) -> None:
    """Convert vision models between frameworks without changing their pixels.

    Exit status: 0 done, 1 the models differ or need repair, 2 refused or bad input.
    """


def _explained(error: Exception) -> tuple[str, str]:
    """The kind of an error, and its one line."""
    kind = type(error).__name__
    if isinstance(error, HalfpixelError):
        return kind, str(error)
    if isinstance(error, typer.TyperException):
        command = getattr(getattr(error, "ctx", None), "command_path", "halfpixel")
        return "UsageError", f"{error.format_message()} See '{command} --help'."
    if isinstance(error, MemoryError):
        return "MemoryError", f"{OUT_OF_MEMORY}."
    if isinstance(error, OSError):
        return "OSError", str(error)
    return "InternalError", f"unexpected {kind}: {error}. Set {console.DEBUG_VARIABLE}=1 to see where."
