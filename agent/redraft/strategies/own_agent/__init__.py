"""The user's own agent in the author's place: a function, a compiled graph or any Runnable."""
