"""Keeps the former name of `words.sizes_in_words`, which models/onnx_nodes.py still imports."""

from poolviz.analysis.explain import words

in_short = words.sizes_in_words
