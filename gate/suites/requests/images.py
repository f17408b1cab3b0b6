"""Reading a case's images and PDFs from the repository."""

import contextlib
import posixpath
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

from gate.errors import InputError
from gate.messages import Image
from gate.suites.format.case import CaseSpec, ImageSpec
from gate.suites.format.errors import Location
from gate.suites.format.field_types import image_list
from gate.suites.format.pick import PickSpec
from gate.suites.format.suite import SuiteSpec
from gate.suites.limits import MAX_IMAGE_BYTES, MAX_IMAGES
from gate.suites.readers.files import Files
from gate.suites.readers.yaml import read_yaml

# Providers refuse an image whose stated type is wrong, and a file's name often is.
_SIGNATURE = re.compile(
    rb"(?P<png>\x89PNG\r\n\x1a\n)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF.{4}WEBP)",
    re.DOTALL,
)
_FILE_NAME = re.compile(r"(?i)[^:]+\.(png|jpe?g|gif|webp)")


def names_an_image(text: str) -> bool:
    """Whether it reads like the path of an image file, and not like an address."""
    return bool(_FILE_NAME.fullmatch(text.strip()))


def names_a_pdf(text: str) -> bool:
    return text.strip().lower().endswith(".pdf")


def file_names(value: Any) -> list[str]:
    """The names in a list, or in a cell that separates them or holds a written list."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        with contextlib.suppress(InputError):
            value = read_yaml(str(value), "")
    names = (item.get("file") for item in image_list(value) if isinstance(item, dict))
    return [name for name in names if isinstance(name, str)]


def names_pdfs_to_send(values: Iterable[Any], case_file: str, files: Files) -> bool:
    """Most of the names are of PDFs or images, and some PDF among them is in the repository."""
    names = [name for value in values for name in file_names(value)]
    fitting = [name for name in names if names_a_pdf(name) or names_an_image(name)]
    pdfs = (
        path for name in filter(names_a_pdf, fitting) for path in _paths(name, case_file, files)
    )
    return 2 * len(fitting) > len(names) and any(_exists(path, files) for path in pdfs)


def drop_unrelated_columns(cases: Sequence[Location], spec: SuiteSpec, files: Files) -> list[str]:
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
        if any(map(names_an_image, file_names(case.document["images"])))
        or names_pdfs_to_send([case.document["images"]], case.file, files)
    }
    unrelated = [case for case in exported if case.file not in meant]
    for case in unrelated:
        del case.document["images"]
    return [
        f"The column images in {path} names no image or PDF in the repository, so it is not sent. "
        "Put paths in it, or add `columns: {images: null}` to the suite."
        for path in dict.fromkeys(case.file for case in unrelated)
    ]


def read_images(keys: CaseSpec | PickSpec, case: Location, files: Files) -> tuple[Image, ...]:
    images: list[Image] = []
    listed = [("images", spec) for spec in keys.images]
    for key, spec in [*listed, *(("files", ImageSpec(file=name)) for name in keys.files)]:
        with case.at(key):
            if len(images) == MAX_IMAGES:
                raise InputError(f"pass the limit of {MAX_IMAGES} for one case. Send fewer.")
            path = _find(spec.file, key, case.file, files)
            data = files.read(path)
            images.append(Image(path, _media_type(data, path), data, spec.detail))
            if sum(len(image.data) for image in images) > MAX_IMAGE_BYTES:
                raise InputError(
                    f"pass the limit of {MAX_IMAGE_BYTES // 10**6} MB for one case. "
                    "Make them smaller, as production would have to."
                )
    return tuple(sorted(images, key=lambda image: image.is_pdf))


def _paths(name: str, case_file: str, files: Files) -> list[str]:
    """A path starts from the suite's folder, or from that of the file that holds the case."""
    beside = posixpath.join(posixpath.dirname(case_file), name.strip().replace("\\", "/"))
    paths = [files.locate(name), posixpath.normpath(beside)]
    if name.isascii() or any(_exists(path, files) for path in paths):
        return paths
    # A name that was copied on a Mac has its accents apart from their letters. Git joins them.
    return [unicodedata.normalize("NFC", path) for path in paths]


def _find(name: str, key: str, case_file: str, files: Files) -> str:
    if re.match(r"(?i)https?://|data:", name):
        raise InputError("should name files in the repository, and not addresses. Commit the file.")
    paths = _paths(name, case_file, files)
    found = [path for path in dict.fromkeys(paths) if _exists(path, files)]
    if len(found) > 1:
        raise InputError(f"{name} could be {found[0]} or {found[1]}. Rename one of them.")
    is_export = not case_file.lower().endswith((".yaml", ".yml"))
    if not found and is_export and (names_an_image(name) or names_a_pdf(name)):
        raise InputError(
            f"{paths[0]} is not in the repository. Commit it or, if this column is not meant to "
            f"be sent, add `columns: {{{key}: null}}` to the suite."
        )
    return (found or paths)[0]


def _exists(path: str, files: Files) -> bool:
    with contextlib.suppress(InputError):  # Reading it again gives the reason.
        return files.find(path) is not None
    return not path.startswith(("/", "../"))


def _media_type(data: bytes, path: str) -> str:
    if data.startswith(b"version https://git-lfs"):
        raise InputError(f"{path} is a Git LFS pointer. Commit the file itself, outside LFS.")
    if kind := _SIGNATURE.match(data):
        return f"image/{kind.lastgroup}"
    if b"%PDF-" in data[:1024]:  # Readers allow other bytes before the header.
        return "application/pdf"
    raise InputError(f"{path} is not a PNG, JPEG, GIF or WebP image, or a PDF. Save it as one.")
