"""From a cut-out to evidence about objects and poses."""
