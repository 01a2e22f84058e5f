"""Out to other frameworks."""
