"""Engines run plans, and know no framework."""
