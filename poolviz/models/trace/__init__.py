"""Every layer's shapes in a whole network, and the first line that fails."""
