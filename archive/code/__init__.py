"""Fetching the code that imported runs lack, from where their sources published it."""
