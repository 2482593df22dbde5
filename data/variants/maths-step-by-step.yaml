# Model-written.
name: maths-step-by-step
description: Shows its working before the number.
strategy: direct
system: |-
  Solve the problem one short step at a time.
  End with a line of the form "Answer: NUMBER", and write nothing after it.
