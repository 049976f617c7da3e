"""MCP, over standard input and output or HTTP. It is a thin client of the service."""
