"""Arm NN's .armnn files, of releases 20.08 to 23.08."""
