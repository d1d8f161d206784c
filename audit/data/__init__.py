"""Sources in, one sample table out."""
