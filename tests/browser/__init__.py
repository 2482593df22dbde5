"""A package, so that the shared browser closes before other tests need the event loop."""
