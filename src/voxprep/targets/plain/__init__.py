"""Plain clips and their text, for other trainers or as the input of a second target."""
