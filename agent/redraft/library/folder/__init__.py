"""Variants, judges and suites as a folder of YAML files, which git can keep."""
