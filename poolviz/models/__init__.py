"""Whole models, by their shapes alone: a stack of layers, or an ONNX file."""
