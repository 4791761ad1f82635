"""One module a question.

Each solver turns labels into numbers, settles the answers of 0, 1 and infinity from the graph,
hands the rest to `linalg`, and labels the result. It is written once for every kind of number.
"""
