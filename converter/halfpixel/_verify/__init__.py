"""Checks a converted model against its source: end to end, and each image op alone."""
