"""Changing one setting in memd's own configuration file, and keeping the owner's comments."""

import tomlkit


def with_setting(text: str, table: str, key: str, value: str | None) -> str:
    """Return a configuration with one key set, or taken out if `value` is None.

    Raises ValueError if the text is not TOML.
    """
    document = tomlkit.parse(text.removeprefix("\ufeff"))
    settings = document.get(table, {})
    if not isinstance(settings, dict):
        raise ValueError(f"`{table}` is not a table")
    if value is not None:
        document.setdefault(table, tomlkit.table())[key] = value
    elif key in settings:
        del settings[key]
        if not settings:
            del document[table]
    return tomlkit.dumps(document)
