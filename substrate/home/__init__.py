"""The home folder: its settings, its spool and the files that hooks read. Every process imports it, so it is light."""
