"""Coqui TTS: training folders, and what its VITS checkpoints need of a clip."""
