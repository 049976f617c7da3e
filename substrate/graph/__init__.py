"""The driver, the query loader, migrations and the neomodel classes."""
