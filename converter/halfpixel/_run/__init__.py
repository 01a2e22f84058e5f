"""`halfpixel run`: a model on a user's files."""
