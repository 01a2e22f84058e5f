"""The handlers, by family."""
