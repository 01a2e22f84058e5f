"""Building ONNX graphs: the shared builder, our ops, and the passes that finish a model."""
