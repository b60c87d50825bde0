#!/usr/bin/env python3
"""A wheel's `ingot`: it hands the process over to the program in the package, without importing that."""

import importlib.util
import os
import signal
import sys

package = importlib.util.find_spec("ingot")
assert package and package.origin
signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the program would inherit that
os.execv(os.path.join(os.path.dirname(package.origin), "bin", "ingot"), sys.argv)
