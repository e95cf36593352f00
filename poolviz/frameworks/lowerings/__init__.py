"""A library on another back end: its own options, translated, and then the rules of the target."""
