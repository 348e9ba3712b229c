"""Granian's command, with the site loaded before its workers start, so that they share the memory of its code."""

from importlib import import_module

from granian.cli import entrypoint
from granian.server.mp import WorkerProcess

# Loading the site must open no connection and start no thread, or the workers would share those too.
import_module("kernelindex.gateway")
# Granian has no option for this. By itself it starts each worker in a new interpreter, at 100 MB apiece.
WorkerProcess._spawn_method = "fork"
entrypoint()  # type: ignore[no-untyped-call]
