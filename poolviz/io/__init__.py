"""Where numbers come from and go to: patterns, pasted text and files."""
