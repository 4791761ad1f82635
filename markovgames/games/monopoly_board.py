"""The US Monopoly board and its two decks, as data."""

from dataclasses import dataclass

NEXT_RAILROAD, NEXT_UTILITY, BACK_THREE = "next railroad", "next utility", "back three"
JAIL, JUST_VISITING = "Jail", "Just Visiting"
CHANCE, COMMUNITY_CHEST = "Chance", "Community Chest"
RAILROAD, UTILITY = "railroad", "utility"


@dataclass(frozen=True)
class Square:
    """A square. A property has a `group`: its colour, "railroad" or "utility"."""

    name: str
    group: str | None = None


@dataclass(frozen=True)
class Board:
    """The squares from Go, and the decks.

    A card is the name of the square that it sends you to, one of the three relative moves, or None
    if it leaves you where you are. Nobody stays on Go To Jail, so that square stands for Jail.
    """

    squares: tuple[Square, ...]
    chance: tuple[str | None, ...]
    community_chest: tuple[str | None, ...]


US_BOARD = Board(
    squares=(
        Square("Go"),
        Square("Mediterranean Avenue", "brown"),
        Square(COMMUNITY_CHEST),
        Square("Baltic Avenue", "brown"),
        Square("Income Tax"),
        Square("Reading Railroad", RAILROAD),
        Square("Oriental Avenue", "light blue"),
        Square(CHANCE),
        Square("Vermont Avenue", "light blue"),
        Square("Connecticut Avenue", "light blue"),
        Square(JUST_VISITING),
        Square("St. Charles Place", "pink"),
        Square("Electric Company", UTILITY),
        Square("States Avenue", "pink"),
        Square("Virginia Avenue", "pink"),
        Square("Pennsylvania Railroad", RAILROAD),
        Square("St. James Place", "orange"),
        Square(COMMUNITY_CHEST),
        Square("Tennessee Avenue", "orange"),
        Square("New York Avenue", "orange"),
        Square("Free Parking"),
        Square("Kentucky Avenue", "red"),
        Square(CHANCE),
        Square("Indiana Avenue", "red"),
        Square("Illinois Avenue", "red"),
        Square("B. & O. Railroad", RAILROAD),
        Square("Atlantic Avenue", "yellow"),
        Square("Ventnor Avenue", "yellow"),
        Square("Water Works", UTILITY),
        Square("Marvin Gardens", "yellow"),
        Square(JAIL),
        Square("Pacific Avenue", "green"),
        Square("North Carolina Avenue", "green"),
        Square(COMMUNITY_CHEST),
        Square("Pennsylvania Avenue", "green"),
        Square("Short Line", RAILROAD),
        Square(CHANCE),
        Square("Park Place", "dark blue"),
        Square("Luxury Tax"),
        Square("Boardwalk", "dark blue"),
    ),
    chance=(
        *("Go", JAIL, "Reading Railroad", "St. Charles Place", "Illinois Avenue", "Boardwalk"),
        *(NEXT_RAILROAD, NEXT_RAILROAD, NEXT_UTILITY, BACK_THREE),
        *[None] * 6,
    ),
    community_chest=("Go", JAIL, *[None] * 14),
)
