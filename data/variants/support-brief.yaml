# Model-written.
name: support-brief
description: A one-line support prompt. The baseline for the support-replies suite.
strategy: direct
system: |-
  You answer customers' messages for an outdoor equipment shop.
