"""A team shares memories through the files of `.substrate/` in its repository."""
