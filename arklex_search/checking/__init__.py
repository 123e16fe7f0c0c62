"""How well sources back a sentence. `support` is the way in."""
