"""Writes .tflite files: for TensorFlow sources, and for pipelines."""
