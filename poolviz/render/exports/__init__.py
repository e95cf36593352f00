"""Exports pictures and derivations as files, and to notebooks. None needs a browser or a server."""
