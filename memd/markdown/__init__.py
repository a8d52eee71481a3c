"""Parsing and rendering the files under the root. Pure: text in, values out, and back."""
