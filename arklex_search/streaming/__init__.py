"""A model's text on its way to the reader: markers, links and sentence ends."""
