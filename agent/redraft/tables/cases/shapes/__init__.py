"""The shapes that benchmarks and other tools give to cases."""
