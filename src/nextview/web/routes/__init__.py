"""The routes, by subject. Each module has `add_to(app, station)`."""
