name: self_consistency
description: Samples five answers, and delivers the one that most of them agree on.
strategy: self_consistency
options:
  samples: 5
  temperature: 0.7
