"""Holds the lessons and exercises, apart from their widgets."""
