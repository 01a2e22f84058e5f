"""Runs models: in onnxruntime, or in a source's own framework."""
