"""How the index and its runners reach Celery's broker."""
