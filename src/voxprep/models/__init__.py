"""Finding weights, and one module per network."""
