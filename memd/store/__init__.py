"""All disk access: the journal database, the Markdown folder, the search index and the lock."""
