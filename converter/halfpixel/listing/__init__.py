"""Lists a source's image ops and their hazards, for `inspect` and `translate`."""
