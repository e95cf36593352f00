"""From an input and an output back to the layer."""
