"""Pictures and derivations as files, and in notebooks. None needs a browser or a server."""
