"""Types, clocks, errors, requests and replies. No I/O. Every process imports it."""
