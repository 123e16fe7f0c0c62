"""Text in any language: markers, addresses, token counts and ranking."""
