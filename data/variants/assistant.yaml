name: assistant
description: Drafts, critiques and revises, and may use the tools that need no key.
strategy: reflect
tools: [datetime, calculator, translate, read_page, wikipedia, wikidata]
