"""Which images and PDFs a page holds. It is one file, so each adds its whole size."""

from gate.messages import Image

LARGEST_IMAGE = 5_000_000
SUITE_BYTES = 25_000_000


class Gallery:
    """Cases are listed worst first, so the ones that need a look get the room."""

    def __init__(self) -> None:
        self._room = SUITE_BYTES

    def admit(self, image: Image) -> bool:
        fits = len(image.data) <= min(LARGEST_IMAGE, self._room)
        self._room -= len(image.data) if fits else 0
        return fits
