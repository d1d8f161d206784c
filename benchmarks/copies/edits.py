"""Kinds of edit. The method was set on the KNOWN ones, and the LATER ones were written after."""

import io
import re

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

Random = np.random.Generator


def crop(image: Image.Image, random: Random) -> Image.Image:
    kept = random.uniform(0.6, 0.9, 2) * image.size
    corner = random.uniform(0, image.size - kept)
    return image.crop((*corner.astype(int), *(corner + kept).astype(int)))


def turn(image: Image.Image, random: Random) -> Image.Image:
    return image.rotate(random.uniform(-30, 30), Image.Resampling.BILINEAR)


def mirror(image: Image.Image, random: Random) -> Image.Image:
    return (ImageOps.mirror, ImageOps.flip)[random.integers(2)](image)


def resize(image: Image.Image, random: Random) -> Image.Image:
    return image.resize((random.uniform(0.4, 0.8, 2) * image.size).astype(int).tolist())


def recompress(image: Image.Image, random: Random) -> Image.Image:
    image.save(buffer := io.BytesIO(), "JPEG", quality=int(random.integers(15, 60)))
    return Image.open(buffer)


def gain(image: Image.Image, random: Random) -> Image.Image:
    return ImageEnhance.Brightness(image).enhance(random.choice([0.4, 0.7, 1.2, 1.5]))


def overlay(image: Image.Image, random: Random) -> Image.Image:
    corner, edited = random.uniform(0, 0.7, 2) * image.size, image.copy()
    draw = ImageDraw.Draw(edited)
    draw.rectangle((*corner, *(corner + np.multiply((0.3, 0.2), image.size))), "white")
    draw.text(tuple(corner), "SAMPLE", "red", font_size=image.width // 14)
    return edited


def punctuation(text: str, random: Random) -> str:
    return re.sub(r"[^\w\s]", " ", text) + "!"


def case(text: str, random: Random) -> str:
    return text.upper() + " ."


def dropped_words(text: str, random: Random) -> str:
    words = text.split()
    return " ".join(np.delete(words, random.choice(len(words), random.integers(1, 4))))


def added_words(text: str, random: Random) -> str:
    return f"{random.choice(['Breaking news:', 'UPDATE 2 -', 'Read this now:'])} {text}"


def truncated(text: str, random: Random) -> str:
    return text[: int(len(text) * random.uniform(0.6, 0.9))]


KNOWN = {
    "images": (crop, turn, mirror, resize, recompress, gain, overlay),
    "texts": (punctuation, case, dropped_words, added_words, truncated),
}


def perspective(image: Image.Image, random: Random) -> Image.Image:
    corners = np.array([(0, 0), (0, 1), (1, 1), (1, 0)]) + random.uniform(-0.1, 0.1, (4, 2))
    quad = (corners * image.size).ravel().tolist()
    return image.transform(image.size, Image.Transform.QUAD, quad, Image.Resampling.BILINEAR)


def blur(image: Image.Image, random: Random) -> Image.Image:
    return image.filter(ImageFilter.GaussianBlur(random.uniform(1, 2.5)))


def noise(image: Image.Image, random: Random) -> Image.Image:
    pixels = random.normal(np.asarray(image), random.uniform(5, 20))
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def recoloured(image: Image.Image, random: Random) -> Image.Image:
    pixels = np.asarray(image)[..., random.permutation(3)] / 255
    return Image.fromarray((255 * pixels ** random.uniform(0.5, 2)).astype(np.uint8))


def framed(image: Image.Image, random: Random) -> Image.Image:
    borders, colour = random.integers(5, 50, 4).tolist(), random.integers(256, size=3).tolist()
    return ImageOps.expand(image, tuple(borders), tuple(colour))


def quarter_turn(image: Image.Image, random: Random) -> Image.Image:
    return image.rotate(90 * random.integers(1, 4), expand=True)


def dithered(image: Image.Image, random: Random) -> Image.Image:
    return image.convert("P").convert("RGB")


def three_at_once(image: Image.Image, random: Random) -> Image.Image:
    for edit in random.choice(KNOWN["images"], 3, replace=False):
        image = edit(image, random)
    return image


def typos(text: str, random: Random) -> str:
    return "".join(np.delete(list(text), random.choice(len(text), 3)))


def halves_swapped(text: str, random: Random) -> str:
    words = text.split()
    return " ".join(np.roll(words, random.integers(len(words))))


def start_cut(text: str, random: Random) -> str:
    words = text.split()
    return " ".join(words[int(len(words) * random.uniform(0.1, 0.3)) :])


def words_replaced(text: str, random: Random) -> str:
    words = np.array(text.split(), object)
    words[random.choice(len(words), 2)] = random.choice(["thing", "very", "someone", "that"], 2)
    return " ".join(words)


def marked_up(text: str, random: Random) -> str:
    return f'<p class="story">{text}</p> Share this on your favourite network.'


def other_forms(text: str, random: Random) -> str:
    wide = {code: code + 0xFEE0 for code in range(ord("a"), ord("z"))}
    return text.translate(wide | {ord(" "): "\N{NO-BREAK SPACE}"}) + "\N{HORIZONTAL ELLIPSIS}"


LATER = {
    "images": (perspective, blur, noise, recoloured, framed, quarter_turn, dithered, three_at_once),
    "texts": (typos, halves_swapped, start_cut, words_replaced, marked_up, other_forms),
}
