"""From a file or an array to the object alone, upright and at a standard size."""
