"""The rules of the index, as pure functions."""
