"""Notes that agents save on purpose, their stores, and the MCP server."""
