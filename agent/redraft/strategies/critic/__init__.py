"""The critic: what it is told and shown, and how its reply becomes a Critique."""
