"""Execute the notebooks and render the book. Needs the ``book`` extra."""
