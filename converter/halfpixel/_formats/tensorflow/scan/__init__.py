"""Lists a model's image ops from its file alone, without TensorFlow."""
