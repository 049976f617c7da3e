"""What runs inside a client's hook. It imports only what is light."""
