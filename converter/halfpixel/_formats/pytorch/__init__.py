"""PyTorch modules and exported programs, through PyTorch's own exporter."""
