"""What all backends share: from a frame's matches to evidence."""
