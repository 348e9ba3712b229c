import sys

from kernelindex_kit.runner.cli import main

sys.exit(main())
