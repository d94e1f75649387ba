"""From evidence to a belief, the next view and a verdict."""
