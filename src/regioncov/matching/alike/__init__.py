"""Finding others of a kind, which resemble the examples without being copies or views of them."""
