"""The halfpixel command. It imports next to nothing, so that Ctrl-C is caught from the start."""

import sys
from collections.abc import Sequence

_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command and exit: 0 done, 1 the models differ, 2 refused or bad input, 130 interrupted."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    try:
        from halfpixel._program import run_command

        status = run_command(arguments)
    except BaseException as error:
        # A native module that is interrupted while it loads raises an ImportError.
        if not any(
            isinstance(each, KeyboardInterrupt) for each in (error, error.__cause__, error.__context__)
        ):
            raise
        print("halfpixel: interrupted.", file=sys.stderr)
        if "--json" in arguments:
            print('{"error": {"type": "Interrupted", "message": "interrupted."}}')
        status = _INTERRUPTED
    sys.exit(status)


if __name__ == "__main__":
    main()
