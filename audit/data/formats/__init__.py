"""One reader for each kind of table. `data.tables` picks among them."""
