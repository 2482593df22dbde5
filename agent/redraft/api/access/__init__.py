"""Who may reach the pages and the API."""
