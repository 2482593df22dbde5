# Model-written.
name: critic-instructions
description: A critic that checks only that the answer does what was asked.
strategy: reflect
criteria:
  - "Answered: it answers the very question that was asked, and every part of it."
  - "Instructions: it keeps to the format, length and language that were asked for."
