"""The package's version. It stands apart so that no module need import the package's public names for it."""

__version__ = "0.1.0"
