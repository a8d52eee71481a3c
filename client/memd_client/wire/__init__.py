"""Everything that crosses a socket, defined once. The files in schema/ are generated from it."""
