"""Parquet sets for the datasets library, and so for Unsloth's notebooks."""
