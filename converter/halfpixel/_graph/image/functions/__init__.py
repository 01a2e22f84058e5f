"""The bodies of our ops: model-local functions, which run wherever the native library is absent."""
