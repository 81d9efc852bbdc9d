"""Runs programs in sandboxes, checks what they print, and compares measurements."""
