"""Questions back, actions that wait for a yes, and passing a conversation to a person."""
