"""The MCP tools, served by the worker at /mcp."""
