"""Linear algebra and graph passes on numbered states, for each kind of number.

Solvers use `Moves` (a transition matrix), `graph`, `System` (solve), `Walk` (step and power),
`passage` and `recurrence`. The other modules are the methods that those choose between.
"""
