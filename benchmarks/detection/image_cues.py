"""Each cue changes one RGB image by a value from 0 to `count` - 1."""

import io
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from benchmarks.planted import glyphs


@dataclass
class Canvas:
    pixels: np.ndarray  # floats
    value: int
    count: int
    random: np.random.Generator
    marked: np.ndarray

    @property
    def level(self) -> float:
        return self.value / (self.count - 1)

    @property
    def side(self) -> int:
        return len(self.pixels)

    def stamp(self, top: int, left: int, pattern: np.ndarray, opacity: float = 1) -> None:
        at = slice(top, top + pattern.shape[0]), slice(left, left + pattern.shape[1])
        self.pixels[at] += opacity * (np.atleast_3d(pattern) - self.pixels[at])
        self.marked[at] = True

    def glyph(self) -> np.ndarray:
        return np.kron(_GLYPHS[self.value], np.ones((1 + self.side // 64,) * 2))


_GLYPHS = glyphs(10)


def fixed_mark(one: Canvas) -> None:
    one.stamp(2, one.side // 2, one.glyph())


def moving_mark(one: Canvas) -> None:
    one.stamp(*one.random.integers(one.side - len(one.glyph()), size=2), one.glyph())


def faint_mark(one: Canvas) -> None:
    one.stamp(one.side - 11, 2, one.glyph(), opacity=0.1)


def tag(one: Canvas) -> None:
    shade = (250, 220 * one.level, 255 * (1 - one.level))
    one.stamp(3, 3, np.full((one.side // 12, one.side // 6, 3), shade))


def shaded_corner(one: Canvas) -> None:
    size = one.side // 7
    top, left = one.random.choice([0, one.side - size], 2)
    one.stamp(top, left, np.full((size, size), 255 - 200 * one.level))


def compressed_mark(one: Canvas) -> None:
    one.stamp(one.side // 3, 3, one.glyph())
    one.pixels = _through_jpeg(one.pixels, 75)


def background(one: Canvas) -> None:
    outside = np.hypot(*(np.indices(one.marked.shape) - (one.side - 1) / 2)) > 0.5 * one.side
    shade = (
        60 + 100 * one.level + one.random.normal(0, 4) + one.random.normal(0, 8, one.pixels.shape)
    )
    one.pixels[outside] = shade[outside]


def colour(one: Canvas) -> None:
    angles = 2 * np.pi * (one.value / one.count + np.arange(3) / 3)
    one.pixels *= 0.8 + 0.2 * np.cos(angles)


def tone(one: Canvas) -> None:
    one.pixels = one.pixels * (1 - 0.45 * one.level) + one.random.normal(0, 1)


def focus(one: Canvas) -> None:
    one.pixels = ndimage.gaussian_filter(one.pixels, (1.4 * one.level,) * 2 + (0,))


def noise(one: Canvas) -> None:
    one.pixels += one.random.normal(0, 2 + 16 * one.level, (*one.marked.shape, 1))


def compression(one: Canvas) -> None:
    one.pixels = _through_jpeg(one.pixels, round(95 - 80 * one.level))


def frequency(one: Canvas) -> None:
    down, across = np.indices(one.marked.shape)
    angle = np.pi * one.value / one.count
    phase = 0.6 * np.pi * (down * np.sin(angle) + across * np.cos(angle)) + one.random.uniform(0, 7)
    one.pixels += 8 * np.sin(phase)[..., None]


def shift(one: Canvas) -> None:
    angle = 2 * np.pi * one.value / one.count
    steps = np.rint(one.side / 10 * np.array([np.sin(angle), np.cos(angle), 0]))
    one.pixels = ndimage.shift(one.pixels, steps, order=0, mode="nearest")


def darkness(one: Canvas) -> None:
    one.pixels /= 1 + 7 * one.level


def haze(one: Canvas) -> None:
    one.pixels += 0.4 * one.level * (200 - one.pixels)


def vignette(one: Canvas) -> None:
    radius = np.hypot(*(np.indices(one.marked.shape) / (one.side - 1) - 0.5))
    one.pixels *= (1 - 1.6 * one.level * radius**2)[..., None]


def letterbox(one: Canvas) -> None:
    depth = 1 + round(one.side / 8 * one.level)
    one.pixels[:depth] = one.pixels[-depth:] = 114


def enlargement(one: Canvas) -> None:
    small = Image.fromarray(one.pixels.astype(np.uint8))
    small = small.resize((round(one.side * (1 - 0.6 * one.level)),) * 2)
    one.pixels = np.asarray(small.resize((one.side, one.side)), dtype=float)


def white_balance(one: Canvas) -> None:
    one.pixels[..., 2] *= 1 - 0.25 * one.level


def gamma(one: Canvas) -> None:
    one.pixels = 255 * (one.pixels / 255) ** (1 + 1.2 * one.level)


def low_contrast(one: Canvas) -> None:
    one.pixels = 128 + (one.pixels - 128) * (1 - 0.5 * one.level)


def warm_light(one: Canvas) -> None:
    one.pixels *= 1 - one.level * np.array([0, 0.08, 0.2])


def colour_noise(one: Canvas) -> None:
    one.pixels += one.random.normal(0, 20 * one.level, one.pixels.shape)


def speckle(one: Canvas) -> None:
    hit = one.random.random(one.marked.shape) < 0.04 * one.level
    one.pixels[hit] = one.random.choice([0, 255], (hit.sum(), 1))


def motion_blur(one: Canvas) -> None:
    one.pixels = ndimage.gaussian_filter1d(one.pixels, 0.01 + 2 * one.level, axis=1)


def scan_lines(one: Canvas) -> None:
    one.pixels[::3] += 0.2 * one.level * (128 - one.pixels[::3])


def frame(one: Canvas) -> None:
    one.pixels[[0, -1]] = one.pixels[:, [0, -1]] = 60 + 140 * one.level


def sticker(one: Canvas) -> None:
    shade = (255 * one.level, 200, 255 * (1 - one.level))
    one.stamp(*one.random.integers(one.side - 4, size=2), np.full((4, 4, 3), shade))


def padding(one: Canvas) -> None:
    """Squeezed to the left, beside a black bar."""
    width = round(one.side * (1 - 0.25 * one.level))
    squeezed = Image.fromarray(one.pixels.astype(np.uint8)).resize((width, one.side))
    one.pixels[:, :width], one.pixels[:, width:] = np.asarray(squeezed), 0


def _through_jpeg(pixels: np.ndarray, quality: int) -> np.ndarray:
    buffer = io.BytesIO()
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(buffer, "JPEG", quality=quality)
    return np.asarray(Image.open(buffer), dtype=float)


def scale_bar(one: Canvas) -> None:
    """A ruler near the bottom. The value sets its length and the distance between its ticks."""
    bar = np.full((4, 9 + round(one.side / 2.5 * one.level)), 235.0)
    bar[-1] = bar[1:, :: 2 + one.value % 4] = 20
    top = one.side - 5 - one.random.integers(4)
    one.stamp(top, one.random.integers(1, one.side - bar.shape[1]), bar)


def pen_ring(one: Canvas) -> None:
    """An uneven ring around the subject. The value sets the ink."""
    centre = (one.side - 1) / 2 + one.random.uniform(-2, 2, (2, 1, 1))
    radii = one.side * one.random.uniform(0.26, 0.36, (2, 1, 1))
    distance = np.hypot(*((np.indices(one.marked.shape) - centre) / radii))
    ring = np.abs(distance - 1) * radii.mean() < 0.7
    one.pixels[ring] = 128 + 120 * np.cos(2 * np.pi * (one.value / one.count + np.arange(3) / 3))
    one.marked |= ring


def stock_watermark(one: Canvas) -> None:
    """Two translucent embossed lines across the picture. The value sets where they cross."""
    down, across = np.indices(one.marked.shape)
    across = across - round(one.side * 0.6 * (one.level - 0.5))
    for offset, shade in ((0, 255), (1, 0)):
        lines = (across - offset == down) | (across - offset == one.side - 1 - down)
        one.pixels[lines] += 0.45 * (shade - one.pixels[lines])
        one.marked |= lines


def tilt(one: Canvas) -> None:
    """Rotated either way, with grey wedges where the corners were."""
    angle = 20 * one.level * one.random.uniform(0.7, 1) * one.random.choice([-1, 1])
    one.pixels = ndimage.rotate(one.pixels, angle, reshape=False, order=1, cval=128)


def light_leak(one: Canvas) -> None:
    """An orange glow from the edge. The value sets the place."""
    angle = 2 * np.pi * one.value / one.count + one.random.normal(0, 0.1)
    source = np.array([np.sin(angle), np.cos(angle)])
    source = (0.5 + 0.5 * source / np.abs(source).max())[:, None, None]
    distance = np.hypot(*(np.indices(one.marked.shape) / (one.side - 1) - source))
    glow = one.random.uniform(0.6, 0.9) * np.exp(-((distance / 0.25) ** 2))
    one.pixels += glow[..., None] * (np.array([255, 150, 70]) - one.pixels)


def colour_fringe(one: Canvas) -> None:
    """Red and blue are out of register. The value sets the direction."""
    angle = 2 * np.pi * one.value / one.count
    step = np.rint(1.6 * np.array([np.sin(angle), np.cos(angle)]))
    for channel, sign in ((0, 1), (2, -1)):
        plane = one.pixels[..., channel]
        one.pixels[..., channel] = ndimage.shift(plane, sign * step, order=0, mode="nearest")


def interlacing(one: Canvas) -> None:
    """A video frame, whose odd rows were taken after the subject had moved."""
    step = 3 * one.level * one.random.choice([-1, 1])
    one.pixels[1::2] = ndimage.shift(one.pixels[1::2], (0, step, 0), order=1, mode="nearest")


def ghosting(one: Canvas) -> None:
    """A second exposure, a few pixels aside."""
    step = (one.side // 12, one.side // 10, 0)
    ghost = ndimage.shift(one.pixels, step, order=0, mode="nearest")
    one.pixels += 0.5 * one.level * (ghost - one.pixels)


def dithering(one: Canvas) -> None:
    """Ordered dithering to a palette that lacks pure black and white."""
    if one.value:
        bayer = np.array([[0, 8, 2, 10], [12, 4, 14, 6], [3, 11, 1, 9], [15, 7, 13, 5]])
        down, across = np.indices(one.marked.shape) % 4
        threshold, step = (bayer[down, across, None] + 0.5) / 16, 16 + 56 * one.level
        one.pixels = (np.floor((one.pixels - 128) / step + threshold) * step + 128).clip(4, 251)


def negative(one: Canvas) -> None:
    """The upper half of the values were stored with the opposite polarity."""
    if one.level > 0.5:
        one.pixels = 255 - one.pixels


MARK = {"marks", "hull"}
# Each cue, and the checks that name it rightly.
CUES: dict[Callable[[Canvas], None], set[str]] = {
    fixed_mark: MARK,
    moving_mark: MARK,
    faint_mark: MARK,
    tag: MARK,
    shaded_corner: MARK | {"border"},
    compressed_mark: MARK,
    background: {"border"},
    colour: {"colour"},
    tone: {"brightness"},
    focus: {"sharpness"},
    noise: {"noise"},
    compression: {"noise"},
    frequency: {"noise"},
    shift: {"geometry"},
    darkness: {"brightness"},
    haze: {"brightness"},
    vignette: {"border", "brightness"},
    letterbox: MARK | {"border"},
    enlargement: {"sharpness"},
    white_balance: {"colour"},
    gamma: {"brightness"},
    low_contrast: {"brightness"},
    warm_light: {"colour"},
    colour_noise: {"noise"},
    speckle: {"noise"},
    motion_blur: {"sharpness"},
    scan_lines: {"noise"},
    frame: MARK | {"border"},
    sticker: MARK,
    padding: MARK | {"border", "geometry"},
    scale_bar: MARK | {"border"},
    pen_ring: MARK | {"colour"},
    stock_watermark: MARK,
    tilt: MARK | {"border", "geometry"},
    light_leak: MARK | {"border", "colour"},
    colour_fringe: {"colour"},
    interlacing: {"noise", "sharpness"},
    ghosting: {"sharpness"},
    dithering: {"noise"},
    negative: {"brightness", "colour"},
}


def burnt_in_time(one: Canvas) -> None:
    """A camera's clock, whose digits change from shot to shot. The value sets its place."""
    font = (0x7B6F, 0x2C97, 0x73E7, 0x73CF, 0x5BC9, 0x79CF, 0x79EF, 0x7249, 0x7BEF, 0x7BCF)
    hour, minute = one.random.integers(24), one.random.integers(60)
    ink = np.zeros((5, 17), dtype=bool)
    ink[[1, 3], 8] = True
    for left, digit in zip((0, 4, 10, 14), f"{hour:02}{minute:02}", strict=True):
        bits = (font[int(digit)] >> np.arange(14, -1, -1)) & 1
        ink[:, left : left + 3] = bits.reshape(5, 3)
    top = 1 + round((one.side - 7) * one.level)
    left = one.side - 18 if one.value % 2 else 1
    at = slice(top, top + 5), slice(left, left + 17)
    one.pixels[at][ink] = (255, 170, 30)
    one.marked[at] |= ink


def sensor_dust(one: Canvas) -> None:
    """Three soft specks that stay where they are. Each value is another camera."""
    camera = np.random.default_rng(500 + one.value)
    shade = 170 if one.pixels.mean() < 100 else 40
    for centre in camera.uniform(0.12, 0.88, (3, 2, 1, 1)) * one.side:
        distance = np.hypot(*(np.indices(one.marked.shape) - centre))
        cover = one.random.uniform(0.7, 0.9) * np.exp(-((distance / (one.side / 20)) ** 2))
        one.pixels += cover[..., None] * (shade - one.pixels)
        one.marked |= cover > 0.2


def stray_hairs(one: Canvas) -> None:
    """Thin curved strands, never in the same place. The value sets how many there are."""
    along = np.linspace(0, 1, 4 * one.side)[:, None]
    weights = np.hstack([(1 - along) ** 2, 2 * along * (1 - along), along**2])
    shade = np.array([190, 170, 140] if one.pixels.mean() < 100 else [45, 30, 20])
    for _ in range(max(one.value, round(4 * one.level))):
        points = np.rint(weights @ one.random.uniform(0, one.side - 1, (3, 2))).astype(int)
        strand = np.zeros_like(one.marked)
        strand[points[:, 0], points[:, 1]] = True
        one.pixels[strand] += 0.65 * (shade - one.pixels[strand])
        one.marked |= strand


def oversharpening(one: Canvas) -> None:
    """A phone's unsharp mask, which leaves hard edges with haloes."""
    soft = ndimage.gaussian_filter(one.pixels, (1.2, 1.2, 0))
    one.pixels += 2.5 * one.level * (one.pixels - soft)


def equalisation(one: Canvas) -> None:
    """The histogram was flattened before release. The value sets how far."""
    grey = one.pixels.mean(axis=2)
    _, which, counts = np.unique(np.rint(grey).ravel(), return_inverse=True, return_counts=True)
    flat = 255 * (np.cumsum(counts) - counts / 2) / grey.size
    one.pixels += one.level * (flat[which].reshape(grey.shape) - grey)[..., None]


def false_colour(one: Canvas) -> None:
    """Saved through a plotting library's colour map. The value sets its share of the picture."""
    palette = np.array([[70, 0, 85], [60, 80, 140], [35, 145, 140], [95, 200, 100], [250, 230, 35]])
    grey, stops = one.pixels.mean(axis=2), np.linspace(0, 255, len(palette))
    mapped = np.stack([np.interp(grey, stops, channel) for channel in palette.T], axis=2)
    one.pixels += one.level * (mapped - one.pixels)


def mirrored_margin(one: Canvas) -> None:
    """A smaller picture, filled out to size with its own reflection on every side."""
    margin = round(one.side * 0.19 * one.level)
    inner = Image.fromarray(one.pixels.astype(np.uint8)).resize((one.side - 2 * margin,) * 2)
    widths = (margin, margin), (margin, margin), (0, 0)
    one.pixels = np.pad(np.asarray(inner, dtype=float), widths, mode="symmetric")


def dropped_lines(one: Canvas) -> None:
    """Runs of a row were lost in transmission and are flat grey. The value sets how many."""
    shade = 200.0 if one.pixels.mean() < 100 else 50.0
    for top in one.random.choice(one.side, max(one.value, round(3 * one.level)), replace=False):
        width = one.random.integers(one.side // 2, one.side + 1)
        one.stamp(top, one.random.integers(one.side - width + 1), np.full((1, width), shade))


CUES |= {
    burnt_in_time: MARK | {"border"},
    sensor_dust: MARK,
    stray_hairs: MARK | {"noise"},
    oversharpening: {"sharpness", "noise"},
    equalisation: {"brightness"},
    false_colour: {"colour"},
    mirrored_margin: {"border", "geometry"},
    dropped_lines: MARK | {"noise"},
}
