"""Stand-ins for the trainers' own scripts."""
