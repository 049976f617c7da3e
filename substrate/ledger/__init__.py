"""The signed hash chain: canonical form, keys, appending and verifying."""
