"""Text with no database: terms, chunks, periods, claims, and the models."""
