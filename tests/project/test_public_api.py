"""The public surface is released for good. public_api.txt may gain lines and options, and never loses one.

To write it again after an addition: python -m tests.project.test_public_api
"""

import inspect
from pathlib import Path

import typer

import halfpixel
import halfpixel_ops
from halfpixel import _program as cli

PINNED = Path(__file__).with_name("public_api.txt")


def described(name, item):
    if inspect.ismodule(item):
        for member in sorted(item.__all__):
            yield from described(f"{name}.{member}", getattr(item, member))
    elif inspect.isclass(item) and issubclass(item, Exception):
        yield name
    else:
        signature = inspect.signature(item)
        bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
        yield f"{name}{signature.replace(parameters=bare, return_annotation=signature.empty)}"


def command_line(function):
    app = typer.Typer(add_completion=False)
    app.command()(function)
    options = ["/".join(parameter.opts) for parameter in typer.main.get_command(app).params]
    return " ".join(["$ halfpixel", function.__name__, *options])


def surface():
    packages = [*described("halfpixel", halfpixel), *described("halfpixel_ops", halfpixel_ops)]
    return [*packages, *sorted(map(command_line, cli.COMMANDS))]


def test_the_public_surface_is_the_pinned_one():
    assert surface() == PINNED.read_text(encoding="utf-8").splitlines()


if __name__ == "__main__":
    PINNED.write_text("\n".join(surface()) + "\n", encoding="utf-8")
