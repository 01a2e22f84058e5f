"""Finds the resize settings that turn a given input into a given output."""
