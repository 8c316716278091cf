"""What the targets share whose trainers read WAVs and a list of texts, and make their own features."""
