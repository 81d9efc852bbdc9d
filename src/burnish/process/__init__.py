"""Starting processes and measuring them: what building and timing both stand on."""
