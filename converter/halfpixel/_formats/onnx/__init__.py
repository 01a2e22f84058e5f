"""Reads the image ops of an ONNX model. Nothing is converted or run."""
