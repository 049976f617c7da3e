"""`substrate ui`: the owner's pages, rendered on the server over the same operations as the command line."""
