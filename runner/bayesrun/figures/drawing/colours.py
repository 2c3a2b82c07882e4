"""Colours that stay apart under colour blindness, as hex strings."""

import colorsys

BLUE, RED, GREEN, ORANGE = "#0072b2", "#d55e00", "#009e73", "#e69f00"
INK, GREY, PALE = "#222222", "#777777", "#c4c4c4"
# Okabe and Ito's palette without its faint yellow, then three of Paul Tol's muted colours.
PALETTE = (BLUE, RED, GREEN, ORANGE, "#cc79a7", "#56b4e9", INK, "#882255", "#999933", "#332288")
_VIRIDIS = ((68, 1, 84), (59, 82, 139), (33, 145, 140), (94, 201, 98), (220, 205, 30))


def run_colours(count: int) -> list[str]:
    """All different, and a longer list begins with a shorter one."""
    colours = dict.fromkeys(PALETTE[:count])
    step = 0
    while len(colours) < count:
        step += 1
        # Irrational strides fill hue, lightness and saturation evenly.
        hue, light, vivid = (step * stride % 1 for stride in (0.6180339887, 2**0.5, 3**0.5))
        channels = colorsys.hls_to_rgb(hue, 0.28 + 0.37 * light, 0.45 + 0.55 * vivid)
        colours[_hex([255 * channel for channel in channels])] = None
    return list(colours)


def shade(share: float) -> str:
    """From dark to light as the share goes from 0 to 1, for settings that have an order."""
    place = share * (len(_VIRIDIS) - 1)
    index = min(int(place), len(_VIRIDIS) - 2)
    pairs = zip(_VIRIDIS[index], _VIRIDIS[index + 1], strict=True)
    return _hex([low + (high - low) * (place - index) for low, high in pairs])


def _hex(channels: list[float]) -> str:
    return "#" + "".join(f"{round(channel):02x}" for channel in channels)
