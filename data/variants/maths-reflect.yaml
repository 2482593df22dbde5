# Model-written.
name: maths-reflect
description: maths-step-by-step, with a critic and up to two revisions.
strategy: reflect
max_revisions: 2
system: |-
  Solve the problem one short step at a time.
  End with a line of the form "Answer: NUMBER", and write nothing after it.
