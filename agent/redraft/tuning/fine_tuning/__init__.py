"""Training sets, and fine-tuning on this machine or at a provider."""
