"""All of KernelIndex that needs no Django: the record format, the rules, the importers, the harness and the runner."""
