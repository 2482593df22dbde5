"""Making a variant better: prompt search, training sets and fine-tuning."""
