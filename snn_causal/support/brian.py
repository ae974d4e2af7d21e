"""Importing Brian2 without its side effects on the caller."""

import logging
import sys
import warnings
from importlib import import_module
from typing import Any
from unittest.mock import patch


def brian2() -> Any:
    """The `brian2` module.

    Its import takes over Ctrl-C (which also fails off the main thread), the exception hook and the
    display of warnings. A caller who imports Brian2 has asked for that; ours has not.
    """
    if "brian2" not in sys.modules:
        hook = sys.excepthook
        with patch("signal.signal"), patch.object(logging, "captureWarnings"), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            import_module("brian2")
        sys.excepthook = hook
    return import_module("brian2")
