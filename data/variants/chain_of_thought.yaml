name: chain_of_thought
description: Reasons step by step, then gives the answer without the reasoning.
strategy: chain_of_thought
