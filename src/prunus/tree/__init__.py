"""The immutable model. Nothing here knows how a tree is learnt."""
