"""`convert`: a source to a model."""
