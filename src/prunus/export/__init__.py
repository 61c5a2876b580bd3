"""Every form in which a tree is shown or shipped. Nothing here learns or reads a frame."""
