from parts.navigation import page_header

page_header("Ask", "Watch an answer being drafted, critiqued and revised.")
