"""MIL's ops, by family. A function's parameters are the op's own, with their defaults."""
