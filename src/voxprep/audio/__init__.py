"""Decoding, resampling and writing sound, all in this process."""
