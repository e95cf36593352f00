"""Works back from an input and an output to the layer that made one from the other."""
