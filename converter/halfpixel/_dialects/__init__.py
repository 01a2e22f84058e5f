"""Each framework's own arguments as specs, with the grids and samplers that only it uses."""
