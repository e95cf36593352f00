"""All that is known of the ONNX specification."""
