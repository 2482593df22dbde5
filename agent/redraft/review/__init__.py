"""People's labels, trust in a judge, and corrected scores."""
