"""The substrate command, one command group a file."""
