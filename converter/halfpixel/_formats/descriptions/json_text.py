"""A description's JSON, without the liberties that would hide a mistake."""

import json
from typing import NoReturn

from halfpixel._spelling import shown
from halfpixel.errors import InvalidModelError, LimitError


def parse(data: bytes, where: str) -> object:
    def without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
        entries: dict[str, object] = {}
        for key, value in pairs:
            if key in entries:
                raise InvalidModelError(f"{where} has the key {shown(key)} twice in one object. Keep one.")
            entries[key] = value
        return entries

    def refuse(constant: str) -> NoReturn:
        raise InvalidModelError(f"{where} holds {constant}, which JSON does not allow. Give a finite number.")

    try:
        return json.loads(data, object_pairs_hook=without_repeats, parse_constant=refuse)
    except json.JSONDecodeError as error:
        near = error.doc[error.pos :][:20].partition("\n")[0]
        raise InvalidModelError(
            f"{where} is not valid JSON at line {error.lineno}, column {error.colno}"
            f"{f', near {near!r}' if near else ''}: {error.msg.removesuffix(' at')}. "
            "JSON has straight double quotes, no comments, and no comma before a closing bracket."
        ) from error
    except UnicodeDecodeError as error:
        raise InvalidModelError(
            f"{where} is not UTF-8 text at byte {error.start}. Save it as UTF-8."
        ) from error
    except RecursionError as error:
        raise LimitError(f"{where} nests lists or objects far too deeply for a call description.") from error
    except ValueError as error:
        raise LimitError(f"{where} holds a number of thousands of digits.") from error
