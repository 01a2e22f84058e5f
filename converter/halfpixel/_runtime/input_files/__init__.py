"""Users' files as a model's inputs."""
