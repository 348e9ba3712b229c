"""One module a format: files in, records out."""
