"""Text to pronunciations: one trainer-neutral front end per language."""
