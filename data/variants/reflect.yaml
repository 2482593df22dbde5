name: reflect
description: Drafts, has a critic review the draft, and revises up to three times.
strategy: reflect
