"""Preprocessing pipelines: reading them as descriptions, and putting them in front of a model."""
