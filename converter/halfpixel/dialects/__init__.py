"""One module a framework: its own arguments to specs, and back."""
