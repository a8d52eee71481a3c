"""What may be stored, and what comes of a change. Pure functions over typed values."""
