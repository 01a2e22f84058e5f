"""Matches the words of a description loosely, and words the message when none matches."""

import difflib
import re
import reprlib
from collections.abc import Mapping, Sequence
from typing import TypeVar

from halfpixel.errors import InvalidModelError

T = TypeVar("T")
_LONGEST_WORD = 200
_KEPT_END = 240
# As code spells a constant: armnn::DataLayout::NHWC, cv2.INTER_AREA, or Swift's .nearest.
_QUALIFIERS = re.compile(r"^(([A-Za-z]\w*)?(::|\.))+(?=[A-Za-z])")
_BRIEF = reprlib.Repr()
_BRIEF.maxstring, _BRIEF.maxlevel, _BRIEF.maxlist, _BRIEF.maxtuple = 80, 2, 9, 9
_JSON_WORDS = {None: "null", True: "true", False: "false"}


def shown(value: object) -> str:
    """A user's value, short and on one line."""
    if value is None or isinstance(value, bool):
        return _JSON_WORDS[value]
    try:
        return " ".join(_BRIEF.repr(value).split())
    except ValueError:  # Python refuses to print an integer of thousands of digits.
        return "a huge number"


def folded(word: str) -> str:
    return word.strip().lower().removeprefix("m_").replace("_", "").replace("-", "")


def choose(word: object, choices: Mapping[str, T], fault: str, aliases: Mapping[str, str] | None = None) -> T:
    """The choice that `word` spells. `fault` starts the message, as in "call 1 has the unknown key"."""
    spellings = {**(aliases or {}), **{name: name for name in choices}}
    meanings = {folded(spelling): name for spelling, name in spellings.items()}
    is_number = isinstance(word, int | float) and abs(word) < 1e9
    # Some programs write every number of a JSON file with a point.
    number = str(word).removesuffix(".0") if is_number else ""
    text = word[:_LONGEST_WORD] if isinstance(word, str) else number
    text = _QUALIFIERS.sub("", text.strip())
    if folded(text) not in meanings:
        allowed = ", ".join(choices) or "none"
        raise InvalidModelError(f"{fault} {shown(word)}.{nearest_hint(text, spellings)} Allowed: {allowed}.")
    return choices[meanings[folded(text)]]


def nearest_hint(word: str, spellings: Mapping[str, str]) -> str:
    """A sentence that suggests what the nearest spelling means, if any is near."""
    meanings = {folded(spelling): name for spelling, name in spellings.items()}
    close = difflib.get_close_matches(folded(word), meanings, 1)
    return f" Did you mean {meanings[close[0]]!r}?" if close else ""


def first_few(items: Sequence[object], most: int = 1) -> str:
    return ", ".join(map(repr, items[:most])) + (f" and {len(items) - most} more" if items[most:] else "")


def shortened(message: str) -> str:
    """Another library's message on one line. Its cause may come first or last, so the middle goes."""
    line = " ".join(message.split())
    return line if len(line) <= 3 * _KEPT_END else f"{line[:_KEPT_END]} ... {line[-_KEPT_END:]}"
