"""What carries one session into the next."""
