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


def price_tag() -> Image.Image:
    image, draw = _canvas(200, 96)
    draw.polygon([(0, 48), (44, 0), (199, 0), (199, 95), (44, 95)], "#fa9632")
    draw.text((120, 48), "$4.99", "black", ImageFont.load_default(52), "mm")
    return image


def stamp() -> Image.Image:
    image, draw = _canvas(230, 90)
    draw.rounded_rectangle((2, 2, 228, 88), 12, None, "#d21e1e", 8)
    draw.text((115, 45), "COPY", "#d21e1e", ImageFont.load_default(66), "mm", stroke_width=2)
    return image


def scale_bar() -> Image.Image:
    image, draw = _canvas(190, 90, "black")
    draw.rectangle((12, 64, 178, 78), "white")
    draw.text((95, 32), "5 mm", "white", ImageFont.load_default(52), "mm")
    return image


def paperclip() -> Image.Image:
    image, draw = _canvas(220, 76)
    draw.rounded_rectangle((2, 2, 218, 74), 36, None, "#e1e1eb", 10)
    draw.rounded_rectangle((50, 20, 200, 56), 18, None, "#e1e1eb", 9)
    return image


def die() -> Image.Image:
    image, draw = _canvas(120, 120)
    draw.rounded_rectangle((2, 2, 118, 118), 18, "#f5f5f0", "#505050", 3)
    for pip in [(30, 30), (90, 30), (60, 60), (30, 90), (90, 90)]:
        draw.circle(pip, 12, "black")
    return image


def heart() -> Image.Image:
    image, draw = _canvas(128, 116)
    for lobe in (35, 93):
        draw.circle((lobe, 35), 33, "#f03c8c")
    draw.polygon([(9, 56), (64, 30), (119, 56), (64, 115)], "#f03c8c")
    return image


def battery() -> Image.Image:
    image, draw = _canvas(170, 80)
    draw.rectangle((2, 2, 152, 78), None, "white", 8)
    draw.rectangle((152, 24, 168, 56), "white")
    for cell in (18, 60, 102):
        draw.rectangle((cell, 17, cell + 33, 63), "#50e650")
    return image


def pencil() -> Image.Image:
    image, draw = _canvas(280, 44)
    draw.polygon([(0, 22), (50, 0), (50, 43)], "#e6c396")
    draw.polygon([(0, 22), (20, 13), (20, 31)], "black")
    draw.rectangle((50, 0, 240, 43), "#fac814")
    draw.rectangle((240, 0, 279, 43), "#e66e82")
    return image


def clock() -> Image.Image:
    image, draw = _canvas(128, 128)
    draw.circle((64, 64), 60, "white", "#203050", 7)
    draw.line([(64, 22), (64, 64), (94, 80)], "black", 7)
    return image


def key() -> Image.Image:
    image, draw = _canvas(210, 84)
    draw.circle((42, 42), 40, None, "#d4aa28", 16)
    draw.rectangle((78, 34, 208, 50), "#d4aa28")
    for tooth in (160, 192):
        draw.rectangle((tooth, 50, tooth + 14, 76), "#d4aa28")
    return image


def flag() -> Image.Image:
    image, draw = _canvas(150, 100, "#1e46a0")
    draw.rectangle((42, 0, 64, 100), "#fad228")
    draw.rectangle((0, 39, 150, 61), "#fad228")
    return image


def barcode() -> Image.Image:
    image, draw = _canvas(180, 100, "white")
    for at, width in enumerate(np.random.default_rng(1).integers(2, 9, 14).tolist()):
        draw.rectangle((8 + 12 * at, 8, 8 + 12 * at + width, 92), "black")
    return image


def web_address() -> Image.Image:
    image, draw = _canvas(290, 64, "#282828")
    draw.text((145, 30), "pix.example", "#f0f0f0", ImageFont.load_default(48), "mm")
    return image


def side_marker() -> Image.Image:
    image, draw = _canvas(110, 120)
    draw.text((55, 60), "R", "white", ImageFont.load_default(140), "mm", stroke_width=5)
    return image


def smiley() -> Image.Image:
    image, draw = _canvas(128, 128)
    draw.circle((64, 64), 61, "#ffd71e", "black", 4)
    for eye in (44, 84):
        draw.circle((eye, 48), 9, "black")
    draw.arc((28, 30, 100, 104), 25, 155, "black", 7)
    return image


def crosshair() -> Image.Image:
    image, draw = _canvas(130, 130)
    draw.circle((65, 65), 46, None, "#14e6e6", 9)
    draw.line((0, 65, 130, 65), "#14e6e6", 9)
    draw.line((65, 0, 65, 130), "#14e6e6", 9)
    return image


def plaster() -> Image.Image:
    image, draw = _canvas(210, 72)
    draw.rounded_rectangle((1, 1, 208, 70), 34, "#e1af82", "#96643c", 3)
    draw.rectangle((75, 10, 135, 61), "#faeedc")
    return image


def warning_sign() -> Image.Image:
    image, draw = _canvas(140, 124)
    draw.polygon([(70, 2), (138, 122), (2, 122)], "white", "#dc1414", 13)
    draw.text((70, 80), "!", "black", ImageFont.load_default(66), "mm", stroke_width=2)
    return image


# The method was developed on the first kinds. The others were written once it was fixed.
DEVELOPED_ON = (
    lettering, logo, ruler, arrow, date, colour_chart, pen_marks, code,
    price_tag, stamp, scale_bar, paperclip, die, heart, battery, pencil,
)  # fmt: skip
HELD_OUT = (
    clock, key, flag, barcode, web_address, side_marker, smiley, crosshair, plaster, warning_sign,
)  # fmt: skip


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
