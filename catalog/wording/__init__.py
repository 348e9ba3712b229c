"""Runs, rates and searches put into words."""
