"""One importer a file. Each has `fits`, which knows the format by its shape, and `read`."""
