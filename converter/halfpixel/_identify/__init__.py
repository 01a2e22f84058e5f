"""`identify`: which resize turned an input into an output."""
