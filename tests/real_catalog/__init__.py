"""Tests on the whole public export. They are one package, so that it is loaded once for all of them."""
