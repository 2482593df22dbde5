"""The two ways to call a model: Chat Completions by ourselves, and all else by LangChain."""
