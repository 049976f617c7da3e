"""The operator's rules, checked before each write."""
