"""The default engine's run time: where it keeps things, and how it moves them in and out of its loop."""
