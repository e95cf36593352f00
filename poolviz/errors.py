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


class Declined(PoolingError):
    """A back end does not take the layer, and its library would run it on the CPU instead."""


class PastLimit(PoolingError):
    """More work than poolviz takes on. No framework is to blame."""
