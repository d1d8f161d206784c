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


KNOWN = (lettering, logo, ruler, arrow)  # the method was developed on these
LATER = (date, colour_chart, pen_marks, code)  # and these were written once it was fixed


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
