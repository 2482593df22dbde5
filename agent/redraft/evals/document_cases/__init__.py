"""Cases that a model writes from a policy or a manual."""
