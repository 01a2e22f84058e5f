"""Finds the call of another framework that samples like a source's op, and writes it as code and as data."""
