"""Holds today's JSON against that of release 1.0."""

# These hold sentences for people, which may be put better.
_PROSE = {"message", "reasons", "remarks"}


def losses(old, new, path=""):
    """Where ``new`` differs from ``old``, other than by added keys and in wording."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            if key not in new:
                yield f"{path}/{key} is gone"
            elif key not in _PROSE or type(value) is not type(new[key]):
                yield from losses(value, new[key], f"{path}/{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from losses(*pair, f"{path}/{index}")
    elif old != new:
        yield f"{path} was {old!r}, and is {new!r}"
