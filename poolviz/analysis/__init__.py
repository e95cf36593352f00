"""One part for each verb: explain, compare, port and diagnose."""
