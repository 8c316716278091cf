"""Lets the audio choose among the readings that a clip's text allows."""
