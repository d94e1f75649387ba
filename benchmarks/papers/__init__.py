"""The experiments of Borotschnig et al. 2000 and Deinzer et al. 2001, on stand-ins."""
