name: direct
description: Answers once, with no critic. The baseline for comparisons.
strategy: direct
