"""What can be said about plans: derivations, arithmetic, coverage, alternatives."""
