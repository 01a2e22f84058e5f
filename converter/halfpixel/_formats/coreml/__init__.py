"""Core ML: .mlmodel and .mlpackage, with an ML Program or a NeuralNetwork inside."""
