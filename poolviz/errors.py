"""The errors that poolviz raises."""


class PoolingError(ValueError):
    """Bad options or data, or a layer that the chosen framework refuses."""


class NotModelled(PoolingError):
    """The framework may accept this, but what it returns is unknown or undefined."""


class MissingOption(PoolingError):
    """The framework has no way to say one of the layer's options."""

    def __init__(self, reason: str, alternatives: str = "") -> None:
        super().__init__(f"{reason} {alternatives}".strip())
        self.reason = reason


class AmbiguousLayout(PoolingError):
    """The input's channels may come first or last, and the caller has not said which."""

    def __init__(self, reason: str, readings: dict[str, str]) -> None:
        super().__init__(reason, readings)

    def message(self, option: str) -> str:
        """`option` is how the caller gives a layout, with {} for its name."""
        reason, readings = self.args
        ways = (f"{option.format(name)} for {reading}" for name, reading in readings.items())
        return f"{reason} Add {', or '.join(ways)}."

    def __str__(self) -> str:
        return self.message('layout="{}"')


class Declined(PoolingError):
    """A back end does not take the layer, and its library would run it on the CPU instead."""


class PastLimit(PoolingError):
    """More work than poolviz takes on. No framework is to blame."""
