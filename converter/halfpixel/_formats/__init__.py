"""One folder for each kind of source, and the table that lists them."""
