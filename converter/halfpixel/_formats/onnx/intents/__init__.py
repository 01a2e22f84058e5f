"""What a node was meant to compute, by the framework that it was exported from."""
