"""Three games, written on the library's public names as a user could have written them."""

from markovgames.games.bingo75 import Bingo75
from markovgames.games.card_flip import CardFlip
from markovgames.games.monopoly import Monopoly

__all__ = ["Bingo75", "CardFlip", "Monopoly"]
