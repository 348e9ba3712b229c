"""What `kernelindex-runner check` proves of a host, and the kernels that it proves it with."""
