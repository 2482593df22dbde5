name: tree_of_thoughts
description: Explores three next steps at a time, keeps the best two, and answers from the best path.
strategy: tree_of_thoughts
options:
  breadth: 3
  keep: 2
  depth: 3
  max_calls: 30
