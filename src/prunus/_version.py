"""The release number, where any layer can import it."""

from pickle import UnpicklingError
from typing import NoReturn

__version__ = "0.4.0"


def refuse_pickle(version: object) -> NoReturn:
    """A pickle holds a release's private layout."""
    raise UnpicklingError(
        f"This model was pickled by prunus {version}, and this is {__version__}. Open it with "
        "that release and call save; prunus.load reads the file in every later release."
    )
