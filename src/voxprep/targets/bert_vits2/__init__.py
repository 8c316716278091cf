"""Bert-VITS2."""
