"""Finds and reads .ini files. oslo.config parses them; we keep the line numbers."""

import contextlib
import io
import os
import pathlib
import tempfile
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from oslo_config import cfg, iniparser

from gbp_lite import exceptions
from gbp_lite.core import option_wording, options
from gbp_lite.model import encoding
from gbp_lite.model.text import printable, quote

PROJECT = "gbp-lite"
_SUFFIXES = (".conf", ".ini")
_LARGEST_FILE = 1 << 20


class Setting(NamedTuple):
    """An option that a file sets, and where."""

    section: str
    name: str
    place: str


class Config(cfg.ConfigOpts):
    """Options that remember where the files set them."""

    settings: Sequence[Setting] = ()


class _Scanner(iniparser.BaseParser):
    def __init__(self, path: str) -> None:
        self.settings: list[Setting] = []
        self._path = path
        self._section: str | None = None

    def new_section(self, section: str) -> None:
        self._section = section if section == "DEFAULT" else section.lower()

    def assignment(self, key: str, value: list[str]) -> None:
        # The parser calls this on the line after the value's last.
        place = f"{self._path}:{self.lineno - len(value)}"
        if self._section is None:
            raise exceptions.ConfigurationError(f"{place}: a [section] must come first")
        self.settings.append(Setting(self._section, key, place))


def find_files(files: Sequence[str], directories: Sequence[str]) -> list[str]:
    """The files to read: those named, else those on oslo.config's search path."""
    found = list(files)
    if not files and not directories:
        for suffix in _SUFFIXES:
            # It finds the project's file and the program's, which are the same.
            found += dict.fromkeys(cfg.find_config_files(PROJECT, PROJECT, suffix))
        directories = cfg.find_config_dirs(PROJECT, PROJECT)
    for directory in directories:
        with _reading(directory):
            paths = sorted(pathlib.Path(directory).expanduser().iterdir())
        found += [str(path) for path in paths if path.suffix in _SUFFIXES]
    return found


def load(
    files: Sequence[str | os.PathLike[str]], *more: Callable[[cfg.ConfigOpts], None]
) -> Config:
    """``more`` register the options that must be known before parsing."""
    conf = Config()
    for register in (options.register, *more):
        register(conf)
    # oslo.config opens files itself and trips on a byte-order mark, so it is
    # given clean copies.
    with tempfile.TemporaryDirectory(prefix="gbp-lite-") as scratch:
        copies = [pathlib.Path(scratch, f"{index}.conf") for index in range(len(files))]
        for path, copy in zip(files, copies, strict=True):
            text, settings = _read(os.fspath(path))
            copy.write_text(text, encoding="locale", errors="replace")
            conf.settings = [*conf.settings, *settings]
        _parse(conf, [str(copy) for copy in copies])
    return conf


def _read(path: str) -> tuple[str, list[Setting]]:
    scanner = _Scanner(path)
    with _reading(path), open(os.path.expanduser(path), "rb") as file:
        raw = file.read(_LARGEST_FILE + 1)
        if len(raw) > _LARGEST_FILE:
            raise exceptions.ConfigurationError(f"{path}: larger than 1 MiB")
        text = encoding.decode(raw)
        scanner.parse([*text.split("\n"), ""])
    return text, scanner.settings


@contextlib.contextmanager
def _reading(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        problem = f"cannot read the configuration {quote(path)}: {error.strerror}"
    except encoding.NotText as error:
        problem = f"{path}:{error.line}: {error}"
    except iniparser.ParseError as error:
        # Without the line itself, which may hold a password.
        problem = f"{path}:{error.lineno}: {option_wording.syntax(error.msg)}"
    else:
        return
    raise exceptions.ConfigurationError(problem)


def _parse(conf: Config, paths: list[str]) -> None:
    # For a bad value of one of oslo.log's options, oslo.config prints and exits.
    try:
        with contextlib.redirect_stderr(io.StringIO()) as complaint:
            conf([], PROJECT, default_config_files=paths, default_config_dirs=[])
    except (cfg.Error, SystemExit) as error:
        reason = complaint.getvalue().strip().removeprefix("argument --") or str(error)
        places = {setting.name: f"{setting.place}: " for setting in conf.settings}
        option, _, _ = reason.partition(":")
        place = places.get(option.replace("-", "_"), "")
        raise exceptions.ConfigurationError(printable(place + reason)) from None
