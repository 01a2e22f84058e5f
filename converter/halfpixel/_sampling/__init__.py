"""What an image op computes: frozen specs, tap tables and a NumPy reference. Knows no framework."""
