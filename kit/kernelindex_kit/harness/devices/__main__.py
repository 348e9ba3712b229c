"""Prints the environment manifest of a device, given its name and a thread count."""

import json
import sys

from kernelindex_kit.harness.devices import open_device

print(json.dumps(open_device(sys.argv[1], int(sys.argv[2])).environment()))
