"""`inspect`: a model's image ops and their hazards."""
