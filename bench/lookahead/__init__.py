"""The lookahead benchmark."""
