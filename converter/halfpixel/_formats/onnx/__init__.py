"""ONNX models as a source: their image ops are read, and rewritten where their pixels are wrong."""
