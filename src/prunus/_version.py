"""The release number, where any layer can import it."""

__version__ = "0.1.0"
