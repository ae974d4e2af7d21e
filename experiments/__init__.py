"""Scripts that make the figures and the measurements in the docs."""
