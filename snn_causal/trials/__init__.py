"""The table where everything meets: building, checking, reading, writing."""
