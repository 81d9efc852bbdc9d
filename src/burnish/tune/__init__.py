"""Searches for compiler flags, and confirms what it finds."""
