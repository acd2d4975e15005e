"""The tables of a study: recording them, and writing and opening results."""
