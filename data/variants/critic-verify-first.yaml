# Model-written.
name: critic-verify-first
description: A critic that works the answer out for itself, and asks for a change only on evidence.
strategy: reflect
critic_answers_first: true
critic_prompt: |-
  State the result that you worked out for yourself, and then the answer's result. Compare them.
  Ask for a change only if the two differ in their result and you can point to the step or the fact that is wrong.
  Other wording, more detail or a vague doubt is no reason to change an answer.
revise_prompt: |-
  Check each point against the question before you act on it. Change only what is shown to be wrong, and keep the format that was asked for.
