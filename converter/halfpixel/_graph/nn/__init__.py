"""The ops of a neural network that several formats write, each in one place."""
