"""Test vectors: inputs, with their right outputs, that catch the usual mistakes in a layer."""
