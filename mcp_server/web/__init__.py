"""`substrate serve`: the door from the network to a home's service."""
