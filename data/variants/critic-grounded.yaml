# Model-written.
name: critic-grounded
description: A critic that holds each fact and figure to what the author was given.
strategy: reflect
criteria:
  - "Facts: every fact and figure agrees with the question, the context or a tool's result."
  - "Reasoning: each sum is right, and the conclusion follows from the facts."
  - "Invention: it makes up no fact, rule or promise."
