"""The subcommands of kernelindex-runner."""
