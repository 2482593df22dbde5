"""Running SQL that isn't ours."""
