"""The HTTP API, and who may reach it and the pages."""
