"""What every other package builds on: records, settings, keys, files and wording."""
