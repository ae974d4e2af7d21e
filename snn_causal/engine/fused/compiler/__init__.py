"""From a schedule to one compiled loop."""
