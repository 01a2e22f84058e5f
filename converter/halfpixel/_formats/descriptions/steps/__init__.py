"""The steps that preprocessing calls are made of. Each can be written into a graph, and run."""
