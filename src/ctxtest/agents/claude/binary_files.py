"""The files that the Read tool refuses by their names. Such a read loads nothing (claude-binary-endings)."""

from ctxtest.files import paths

_ENDINGS = """
    bmp ico tiff tif heic heif avif mp4 mov avi mkv webm wmv flv m4v mpeg mpg mp3 wav ogg flac aac m4a wma aiff opus
    zip tar gz tgz bz2 7z rar xz z zst iso dmg exe dll so dylib bin o a obj lib app msi deb rpm apk
    doc docx xls xlsx ppt pptx odt ods odp ttf otf woff woff2 eot pyc pyo class jar war ear node wasm rlib
    sqlite sqlite3 db mdb idx psd ai eps sketch fig xd blend 3ds max swf fla lockb dat data parquet npy whl
    lz4 xlsm docm pptm xlsb numbers epub npz pickle feather
"""
_REFUSED = frozenset(_ENDINGS.split())


def is_refused(path: str) -> bool:
    """Return whether Claude Code takes the file for a binary one that it cannot show to the model."""
    stem, _, ending = paths.name_of(path).rpartition(".")
    return bool(stem) and ending.lower() in _REFUSED
