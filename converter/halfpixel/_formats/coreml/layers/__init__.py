"""A NeuralNetwork's layers, by family. Each is restated as MIL ops."""
