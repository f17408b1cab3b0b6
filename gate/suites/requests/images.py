"""Reading a case's images from the repository."""

import contextlib
import posixpath
import re
from collections.abc import Sequence

from gate.errors import InputError
from gate.messages import Image
from gate.suites.format.case import CaseSpec
from gate.suites.format.errors import Location
from gate.suites.format.field_types import image_list
from gate.suites.format.pick import PickSpec
from gate.suites.format.suite import SuiteSpec
from gate.suites.limits import MAX_IMAGE_BYTES
from gate.suites.readers.files import Files

# Providers refuse an image whose stated type is wrong, and a file's name often is.
_SIGNATURE = re.compile(
    rb"(?P<png>\x89PNG\r\n\x1a\n)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF.{4}WEBP)",
    re.DOTALL,
)
_FILE_NAME = re.compile(r"(?i)[^:]+\.(png|jpe?g|gif|webp)")


def names_an_image(text: str) -> bool:
    """Whether it reads like the path of an image file, and not like an address."""
    return bool(_FILE_NAME.fullmatch(text.strip()))


def drop_unrelated_columns(cases: Sequence[Location], spec: SuiteSpec) -> list[str]:
    """An export may have an `images` column of addresses or counts. Returns a warning for each."""
    if spec.columns and spec.columns.images:
        return []
    exported = [
        case
        for case in cases
        if "images" in case.document and not case.file.lower().endswith((".yaml", ".yml"))
    ]
    meant = {
        case.file
        for case in exported
        for item in image_list(case.document["images"])
        if isinstance(item, dict) and names_an_image(str(item.get("file")))
    }
    unrelated = [case for case in exported if case.file not in meant]
    for case in unrelated:
        del case.document["images"]
    return [
        f"The column images in {path} names no image file in the repository, so it is not sent. "
        "Put paths in it, or add `columns: {images: null}` to the suite."
        for path in dict.fromkeys(case.file for case in unrelated)
    ]


def read_images(keys: CaseSpec | PickSpec, case: Location, files: Files) -> tuple[Image, ...]:
    images: list[Image] = []
    for spec in keys.images:
        with case.at("images"):
            path = _find(spec.file, case.file, files)
            data = files.read(path)
            images.append(Image(path, _media_type(data, path), data, spec.detail))
            if sum(len(image.data) for image in images) > MAX_IMAGE_BYTES:
                raise InputError(
                    f"pass the limit of {MAX_IMAGE_BYTES // 10**6} MB for one case. "
                    "Scale them down, as production would have to."
                )
    return tuple(images)


def _find(name: str, case_file: str, files: Files) -> str:
    """A path starts from the suite's folder, or from that of the file that holds the case."""
    if re.match(r"(?i)https?://|data:", name):
        raise InputError(
            "should name files in the repository, and not addresses. Commit the image."
        )
    beside = posixpath.join(posixpath.dirname(case_file), name.strip().replace("\\", "/"))
    paths = [files.locate(name), posixpath.normpath(beside)]
    found = [path for path in dict.fromkeys(paths) if _exists(path, files)]
    if len(found) > 1:
        raise InputError(f"{name} could be {found[0]} or {found[1]}. Rename one of them.")
    if not found and not case_file.lower().endswith((".yaml", ".yml")) and names_an_image(name):
        raise InputError(
            f"{paths[0]} is not in the repository. Commit it or, if this column is not meant to "
            "be sent, add `columns: {images: null}` to the suite."
        )
    return (found or paths)[0]


def _exists(path: str, files: Files) -> bool:
    with contextlib.suppress(InputError):  # Reading it again gives the reason.
        return files.find(path) is not None
    return not path.startswith(("/", "../"))


def _media_type(data: bytes, path: str) -> str:
    if data.startswith(b"version https://git-lfs"):
        raise InputError(f"{path} is a Git LFS pointer. Commit the image itself, outside LFS.")
    if not (kind := _SIGNATURE.match(data)):
        raise InputError(f"{path} is not a PNG, JPEG, GIF or WebP image. Save it as one.")
    return f"image/{kind.lastgroup}"
