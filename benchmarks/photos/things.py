"""Things to plant, each drawn large on a clear ground."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont


def _canvas(
    width: int, height: int, ground: str | int = 0
) -> tuple[Image.Image, ImageDraw.ImageDraw]:
    image = Image.new("RGBA", (width, height), ground)
    return image, ImageDraw.Draw(image)


def lettering() -> Image.Image:
    image, draw = _canvas(300, 70)
    font = ImageFont.load_default(54)
    draw.text((4, 4), "© PhotoCo", "white", font, stroke_width=3, stroke_fill="black")
    return image


def logo() -> Image.Image:
    image, draw = _canvas(128, 128)
    draw.ellipse((2, 2, 126, 126), "#c81e28")
    draw.regular_polygon((64, 66, 48), 3, fill="white")
    draw.ellipse((52, 56, 76, 80), "#102060")
    return image


def ruler() -> Image.Image:
    image, draw = _canvas(300, 60, "#f0e6b4")
    for step in range(25):
        draw.line((6 + 12 * step, 0, 6 + 12 * step, 22 if step % 5 else 40), "black", 4)
    return image


def arrow() -> Image.Image:
    image, draw = _canvas(160, 90)
    corners = [(0, 30), (100, 30), (100, 0), (159, 45), (100, 89), (100, 60), (0, 60)]
    draw.polygon(corners, "#28dc3c")
    return image


def date() -> Image.Image:
    image, draw = _canvas(260, 60)
    font = ImageFont.load_default(50)
    draw.text((2, 2), "'09  7  24", "#ff8c14", font, stroke_width=2, stroke_fill="#ff8c14")
    return image


def colour_chart() -> Image.Image:
    image, draw = _canvas(154, 104, "black")
    for at, colour in enumerate(["red", "yellow", "blue", "white", "green", "magenta"]):
        left, top = 4 + 50 * (at % 3), 4 + 50 * (at // 3)
        draw.rectangle((left, top, left + 45, top + 45), colour)
    return image


def pen_marks() -> Image.Image:
    image, draw = _canvas(140, 140)
    for start in (10, 130, 250):
        draw.arc((4, 4, 136, 136), start, start + 85, "#3c1e8c", 20)
    return image


def code() -> Image.Image:
    cells = np.pad(np.random.default_rng(0).random((9, 9)) < 0.5, 1, constant_values=True)
    return Image.fromarray(cells.repeat(12, 0).repeat(12, 1)).convert("RGBA")


def signature() -> Image.Image:
    image, draw = _canvas(260, 90)
    turn = np.linspace(0, 11 * np.pi, 200)
    across, down = 25 + 6 * turn + 18 * np.cos(turn), 45 + (38 - turn / 2) * np.sin(turn)
    draw.line(np.stack([across, down], axis=1).ravel().tolist(), "white", 8, "curve")
    return image


def side_letter() -> Image.Image:
    image, draw = _canvas(100, 120, "#202020")
    draw.text((50, 60), "R", "white", ImageFont.load_default(110), "mm", stroke_width=2)
    return image


def barcode() -> Image.Image:
    bars = np.pad(np.random.default_rng(1).random((1, 24)) < 0.5, ((0, 0), (2, 2)), "maximum")
    return Image.fromarray(bars.repeat(100, 0).repeat(8, 1)).convert("RGBA")


def smiley() -> Image.Image:
    image, draw = _canvas(128, 128)
    draw.ellipse((2, 2, 126, 126), "#ffd21e", "#8c6400", 4)
    draw.arc((28, 36, 100, 104), 20, 160, "black", 8)
    for eye in (38, 76):
        draw.ellipse((eye, 36, eye + 14, 60), "black")
    return image


def plaster() -> Image.Image:
    image, draw = _canvas(220, 76)
    draw.rounded_rectangle((2, 2, 218, 74), 34, "#3c78dc")
    draw.rectangle((80, 12, 140, 64), "#dce6fa")
    return image


def key() -> Image.Image:
    image, draw = _canvas(220, 90)
    draw.ellipse((2, 4, 84, 86), None, "#d2aa32", 22)
    draw.rectangle((78, 34, 216, 56), "#d2aa32")
    for tooth in (160, 194):
        draw.rectangle((tooth, 56, tooth + 18, 80), "#d2aa32")
    return image


def flag() -> Image.Image:
    image, draw = _canvas(150, 100, "white")
    draw.rectangle((0, 0, 49, 100), "#009246")
    draw.rectangle((100, 0, 150, 100), "#ce2b37")
    return image


def calipers() -> Image.Image:
    image, draw = _canvas(200, 60)
    for x in (28, 172):
        draw.line((x - 26, 30, x + 26, 30), "#28e6f0", 10)
        draw.line((x, 4, x, 56), "#28e6f0", 10)
    for x in range(68, 130, 24):
        draw.rectangle((x, 25, x + 12, 35), "#28e6f0")
    return image


# The method was developed on the first kinds. The others were written once it was fixed.
KNOWN = (lettering, logo, ruler, arrow, date, colour_chart, pen_marks, code)
LATER = (signature, side_letter, barcode, smiley, plaster, key, flag, calipers)


def planted(
    photo: np.ndarray, thing: Image.Image, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """At 0.5% to 4% of the photo, any place, up to 45 degrees and 60% opacity. And its pixels."""
    area = np.exp(random.uniform(*np.log([0.005, 0.04]))) * photo[..., 0].size
    scale = 2 * np.sqrt(area / (thing.width * thing.height))
    sized = thing.resize((round(scale * thing.width), round(scale * thing.height)))
    turned = np.asarray(
        sized.rotate(random.uniform(-45, 45), Image.Resampling.BICUBIC, True).reduce(2)
    )
    top, left = random.integers(np.subtract(photo.shape[:2], turned.shape[:2]))
    layer = np.zeros((*photo.shape[:2], 4))
    layer[top : top + len(turned), left : left + turned.shape[1]] = turned
    opacity = layer[..., 3:] / 255 * random.uniform(0.6, 1)
    return (photo * (1 - opacity) + layer[..., :3] * opacity).astype(np.uint8), layer[..., 3] > 64


def on_a_scene(
    photo: np.ndarray, scene: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The round middle of a photo, at about half its size, on a scene. And the scene's pixels."""
    side, whole = int(random.integers(90, 130)), len(photo)
    middle = Image.fromarray(photo).resize((side, side), box=(20, 20, whole - 20, whole - 20))
    disc, place = Image.new("1", (side, side)), Image.new("1", (whole, whole))
    ImageDraw.Draw(disc).ellipse((0, 0, side, side), 1)
    corner = tuple(random.integers(20, whole - side - 20, 2).tolist())
    image = Image.fromarray(scene)
    image.paste(middle, corner, disc)
    place.paste(disc, corner)
    return np.asarray(image), ~np.asarray(place)
