"""Running memd under the system's service manager, with one module for each manager.

A module renders that manager's files, installs them and removes them. `memctl service` calls it,
and does the printing.
"""
