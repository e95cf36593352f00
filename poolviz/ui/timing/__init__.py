"""Measuring how long a layer takes."""
