"""What this installation holds. A compiler or a codec's headers may have been missing when it was made."""

from importlib import resources

import halfpixel_ops

# In the library's error for a file of such a format.
ABSENT_CODEC = "halfpixel was built without it"
_CODECS = ("JPEG", "PNG", "WebP", "GIF", "BMP")


def library_lack() -> str | None:
    """What to install, if there is no native library."""
    try:
        halfpixel_ops.get_library_path()
    except FileNotFoundError as error:
        return str(error)
    return None


def build_text() -> str:
    if lack := library_lack():
        return f"native library: missing, so our ops run as their bodies and no file is decoded. {lack}"
    listing = resources.files(halfpixel_ops) / "codecs.txt"
    built = listing.read_text(encoding="utf-8").split() if listing.is_file() else []
    lines = ["native library: built", f"codecs: {', '.join(built) or 'none'}"]
    missing = [name for name in _CODECS if name not in built]
    return "\n".join([*lines, *[f"missing codecs: {', '.join(missing)}"] * bool(missing)])
