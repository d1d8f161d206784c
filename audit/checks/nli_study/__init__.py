"""The artifact study of text: twin models, attribution against counts, challenge splits."""
