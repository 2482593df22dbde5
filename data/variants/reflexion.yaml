name: reflexion
description: Makes up to four attempts, draws a lesson from each failure, and keeps its lessons.
strategy: reflexion
options:
  carry_over: true
