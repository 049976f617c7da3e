"""One client a file, and setting it up. Hooks read each client's dialect, so those files are light."""
