"""What a run would read, found without Ray or any model."""
