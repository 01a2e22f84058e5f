"""Image ops on their way into a model, and the record of them that it carries."""
