"""Live PyTorch and Keras objects, in place of pasted text and of options."""
