"""A sheet's rows as cases, and cases as a sheet."""
