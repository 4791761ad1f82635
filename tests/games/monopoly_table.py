"""Monopoly played with real dice and cards. It shares nothing with the library."""

JAIL = 30
PROPERTIES = [s for s in range(40) if s not in (0, 2, 4, 7, 10, 17, 20, 22, 30, 33, 36, 38)]


def after_cards(square, rng):
    if square in (7, 22, 36):
        railroad, utility = {7: (15, 12), 22: (25, 28), 36: (5, 12)}[square]
        deck = [0, JAIL, 5, 11, 24, 39, railroad, railroad, utility, square - 3] + [square] * 6
        square = rng.choice(deck)
    if square in (2, 17, 33):
        square = rng.choice([0, JAIL] + [square] * 14)
    return square


def landings(rng, remain=False):
    """Yield the square on which each roll ends."""
    square = doubles = tries = 0
    while True:
        a, b = rng.randint(1, 6), rng.randint(1, 6)
        held = remain and square == JAIL
        if held and a != b and tries < 2:
            tries += 1
        else:
            doubles, tries = (doubles + 1 if a == b and not held else 0), 0
            ahead = ((10 if square == JAIL else square) + a + b) % 40
            square = JAIL if doubles == 3 else after_cards(ahead, rng)
            doubles *= square != JAIL
        yield square


def rounds_to_cover(rng, squares, players=1, remain=False):
    tokens, left, rounds = [landings(rng, remain) for _ in range(players)], set(squares), 0
    while left:
        left, rounds = left - {next(token) for token in tokens}, rounds + 1
    return rounds
