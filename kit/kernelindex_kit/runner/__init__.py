"""What runs on a GPU host: the commands, the worker and signing."""
