"""Whole TFLite models. To add an op, write one function under ops/ and mark it with `converts`."""
