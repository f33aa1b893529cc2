"""The last step of most votes."""


def soften(scores, limit):
    """Each class's gap to the best, bent to stay within `limit`. Classes are the first axis."""
    gaps = scores.max(axis=0) - scores
    return -gaps / (1 + gaps / limit)
