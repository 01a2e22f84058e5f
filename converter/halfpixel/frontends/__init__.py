"""Source files and objects to graphs."""
