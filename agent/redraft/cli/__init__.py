"""The `redraft` command: one thin module per subcommand."""
