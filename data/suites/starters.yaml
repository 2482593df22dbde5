# Each has its cases in NAME.jsonl. The first of its variants is the baseline.
support-replies:
  description: >-
    Model-written. Customers write to an imaginary shop. Each case has the policy as its context,
    and says what a good reply does.
  variants: [support-brief, support-guided, support-reflect]
word-problems:
  description: >-
    Model-written. Arithmetic word problems, some with traps. Every answer was checked by
    computing it.
  variants: [maths-answer-only, maths-step-by-step, maths-reflect]
json-extraction:
  description: >-
    Model-written. Orders, bookings, invoices, flights and bug reports to turn into JSON, with
    corrections and missing values.
  variants: [extract-brief, extract-guided, extract-reflect]
