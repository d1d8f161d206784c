"""Whether what lies around the subject gives the label."""
