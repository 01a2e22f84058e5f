CHECKED_OPS = frozenset("")
