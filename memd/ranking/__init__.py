"""Tokens and ranking, over postings that it is handed."""
