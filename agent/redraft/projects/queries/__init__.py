"""The SQL of backups and deletion."""
