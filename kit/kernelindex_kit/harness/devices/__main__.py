"""Prints the environment manifest of a device, given its name and a thread count."""

import json
import os
import sys

from kernelindex_kit.harness.devices import open_device

device = open_device(sys.argv[1], int(sys.argv[2]))
print(json.dumps(device.environment()), flush=True)
# Unloading PyTorch in good order takes a fifth as long as loading it.
os._exit(0)
