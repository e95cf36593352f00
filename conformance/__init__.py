"""Holds poolviz against the real frameworks, on fresh cases. Run with `make conformance`."""
