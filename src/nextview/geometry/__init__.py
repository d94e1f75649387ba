"""Views and all arithmetic on them. No other package adds or compares angles."""
