"""Small marks that recur with a label: stamps, tags and watermarks. No network is needed."""
