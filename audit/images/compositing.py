"""Takes things out of photos, and puts subjects on other backgrounds."""

import numpy as np
from PIL import Image
from scipy import ndimage

from audit.images.patches import GRID, PATCH, SIDE, grown, in_pixels
from audit.images.subjects import widest_view

_SQUARE, _PATCHES = np.empty((SIDE, SIDE)), (GRID, GRID)


def resized(array: np.ndarray, like: np.ndarray) -> np.ndarray:
    if array.shape[:2] == like.shape[:2]:
        return array
    how = Image.Resampling.NEAREST if array.dtype == bool else Image.Resampling.BILINEAR
    return np.asarray(Image.fromarray(array).resize((like.shape[1], like.shape[0]), how))


def painted_over(pixels: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """With the colours around the mask, which a flat blank would stand out from."""
    import cv2

    small = _SQUARE[::2, ::2]
    hole = ndimage.maximum_filter(resized(mask, small), 3)
    filled = cv2.inpaint(resized(pixels, small), hole.astype(np.uint8), 3, cv2.INPAINT_TELEA)
    return np.where(resized(mask, pixels)[..., None], resized(filled, pixels), pixels)


def tightened(pixels: np.ndarray, subject: np.ndarray) -> np.ndarray:
    """A rough outline, drawn in to where the colours change, by GrabCut."""
    import cv2

    rough = resized(subject, small := _SQUARE[::2, ::2])
    if rough.all() or not rough.any():
        return resized(subject, pixels)
    kinds = np.where(rough, cv2.GC_PR_FGD, cv2.GC_BGD).astype(np.uint8)
    kinds[ndimage.binary_erosion(rough, iterations=PATCH)] = cv2.GC_FGD
    cv2.setRNGSeed(0)
    models = np.zeros((2, 1, 65))
    given = (resized(pixels, small), kinds, (0, 0, 0, 0), models[0], models[1])
    cv2.grabCut(*given, 2, cv2.GC_INIT_WITH_MASK)
    return resized(ndimage.binary_fill_holes(np.isin(kinds, [cv2.GC_FGD, cv2.GC_PR_FGD])), pixels)


def emptied(pixels: np.ndarray, subject: np.ndarray) -> np.ndarray:
    """The background alone. Mirrored copies of its widest view fill the subject's place."""
    touched = Image.fromarray(subject.astype(np.float32)).resize(_PATCHES, Image.Resampling.BOX)
    square = resized(pixels, _SQUARE)
    for taken in (grown(np.asarray(touched) > 0), np.asarray(touched) > 0):
        if (view := widest_view(square, taken)).size:
            missing = [(0, SIDE - length) for length in view.shape[:2]]
            tiled = resized(np.pad(view, [*missing, (0, 0)], "symmetric"), pixels)
            return blended(tiled, pixels, in_pixels(taken))
    return np.full_like(pixels, 128)


def blended(front: np.ndarray, back: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Every masked pixel is the front's own. It fades out just beyond them."""
    near = ndimage.uniform_filter(resized(mask, _SQUARE).astype(np.float32), PATCH)
    share = np.maximum(resized((2 * near).clip(0, 1), front), resized(mask, front))[..., None]
    return np.rint(share * front + (1 - share) * resized(back, front)).astype(np.uint8)
