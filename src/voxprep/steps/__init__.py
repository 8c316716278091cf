"""Stages that belong to no one trainer."""
