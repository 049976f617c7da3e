"""Types, clocks, errors, requests and replies. No I/O."""
