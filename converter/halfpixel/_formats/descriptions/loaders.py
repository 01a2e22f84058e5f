"""The calls that read an image file, each as its library does."""

from halfpixel._formats.descriptions.call import Call

LOADERS: dict[str, tuple[type[Call], ...]] = {}
