class Invariant:
    pass
