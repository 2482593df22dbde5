"""A backup is one zip file of the data folder, with every project and without the keys.

All of each history is read through before a backup is made, and again before one is restored.
"""
