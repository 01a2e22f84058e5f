"""The ops of a neural network that several frontends write, each in one place."""
