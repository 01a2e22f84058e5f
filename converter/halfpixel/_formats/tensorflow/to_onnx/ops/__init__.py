"""To take over an op, write one function here and mark it with `takes_over`."""
