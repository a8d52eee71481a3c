"""One module for each group of commands. `memctl.main` imports only the one that it needs."""
