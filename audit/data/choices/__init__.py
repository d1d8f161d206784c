"""Items with options: multiple choice, and preferences between answers."""
