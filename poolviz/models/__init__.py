"""Whole networks: trace their code, audit their files, and repair those."""
