"""One package per trainer: its steps, limits and file layout."""
