"""Runs that no eval made, held to the same question: did reflection help?"""
