"""The values that users give and receive: dice, labelled numbers and random times."""
