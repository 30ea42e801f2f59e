"""The search of the papers."""
