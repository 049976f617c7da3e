"""The MCP face of the operations, and the service that performs them."""
