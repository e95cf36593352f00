"""Draws pictures as SVG with literal colours, made once for every place that shows them."""
