"""Whether layers agree, decided from their plans, and why they do not."""
