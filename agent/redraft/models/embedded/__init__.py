"""The llama.cpp model that serves when no endpoint is set."""
