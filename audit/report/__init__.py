"""One data model, drawn for the terminal and as HTML."""
