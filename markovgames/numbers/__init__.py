"""The kinds of number: reading them from users, computing in them, and handing them back."""
