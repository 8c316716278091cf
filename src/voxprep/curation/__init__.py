"""Finding the bad clips of a set, reporting them, and applying the user's corrections."""
