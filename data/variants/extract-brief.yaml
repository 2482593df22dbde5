# Model-written.
name: extract-brief
description: Asks only for JSON. The baseline for the json-extraction suite.
strategy: direct
system: |-
  Reply with JSON only.
