"""Explains why a layer gives what it gives: derivations, arithmetic, coverage, and the nearest layer that works."""
