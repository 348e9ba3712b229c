"""Timings and drills. The test suite only imports them."""
