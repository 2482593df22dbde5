"""A team's own tools, added with no code: HTTP requests and MCP servers."""
