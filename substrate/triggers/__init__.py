"""Which standing orders bear on a tool call. It runs inside a hook, so it imports only `os` and compiles no pattern."""
