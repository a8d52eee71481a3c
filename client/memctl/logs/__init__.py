"""Reading other tools' session logs, for digest."""
