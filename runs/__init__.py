"""The catalog of record: its models, publishing, the search index and their admin."""
