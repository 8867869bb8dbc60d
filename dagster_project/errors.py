"""The error that users can act on."""

from collections.abc import Iterable
from difflib import get_close_matches


class WatchkeeperError(Exception):
    """Says what is wrong, where, and what to do. The command line prints it without a traceback."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence that suggests the nearest choice, with a leading space, or nothing."""
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(word.casefold(), by_folded, n=1)
    return f" Did you mean '{by_folded[nearest[0]]}'?" if nearest else ""
