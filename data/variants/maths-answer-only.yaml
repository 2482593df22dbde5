# Model-written.
name: maths-answer-only
description: Gives the number with no working. The baseline for the word-problems suite.
strategy: direct
system: |-
  Solve the problem. Reply with the number alone.
