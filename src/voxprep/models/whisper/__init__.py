"""Whisper, in transformers' format: its network, its tokens, and its decoding."""
