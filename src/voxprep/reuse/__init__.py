"""Makes a second set from a finished one, out of its catalog and the original recordings."""
