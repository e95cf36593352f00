"""One part for each verb: explain, compare, port, diagnose and vectors."""
