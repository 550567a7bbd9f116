"""The steps that all commands share around their solver: sessions, resumption and storage."""
