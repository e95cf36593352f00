"""Decides from their plans whether layers agree, and says why they do not."""
