"""Holds the colours of the light and the dark theme. The accent always means the current window."""

from dataclasses import dataclass
from functools import lru_cache


@dataclass(frozen=True)
class Palette:
    """The colours of one theme."""

    name: str
    background: str
    panel: str
    ink: str
    muted: str
    line: str
    accent: str
    accent_text: str
    accent_soft: str
    warning: str
    added: str  # a window that a change has brought
    values: tuple[str, str]  # lowest to highest
    reads: tuple[str, str]
    mark: str  # for a max, a tie and the edges of bins


LIGHT = Palette(
    name="light",
    background="#ffffff",
    panel="#f6f8fa",
    ink="#1f2933",
    muted="#626b76",
    line="#c9cfd6",
    accent="#e8590c",
    accent_text="#c2410c",
    accent_soft="#f7c7a8",
    warning="#c92a2a",
    added="#1b7a43",
    values=("#eaf2fc", "#7fb0e8"),
    reads=("#def3e7", "#62bf8e"),
    mark="#5f3dc4",
)
DARK = Palette(
    name="dark",
    background="#12161c",
    panel="#1b212a",
    ink="#edf1f5",
    muted="#9aa5b1",
    line="#47515e",
    accent="#ff8a3d",
    accent_text="#ffa066",
    accent_soft="#7a4a2c",
    warning="#ff8787",
    added="#69db9c",
    values=("#1d2c3f", "#2f6cb3"),
    reads=("#1b3429", "#217a4f"),
    mark="#c0adff",
)


def channels(colour: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(colour[1:]))


@lru_cache(maxsize=1024)
def blend(scale: tuple[str, str], share: float) -> str:
    mixed = (round(low + (high - low) * share) for low, high in zip(*map(channels, scale), strict=True))
    return "#" + bytes(mixed).hex()
