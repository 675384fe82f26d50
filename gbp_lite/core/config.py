"""Reads .ini files, and refuses what oslo.config would silently ignore."""

import contextlib
import dataclasses
import difflib
import io
import os
import pathlib
import tempfile
from collections.abc import Callable, Iterator, Sequence

from oslo_config import cfg, iniparser

from gbp_lite import exceptions
from gbp_lite.core import options
from gbp_lite.model import encoding
from gbp_lite.model.text import printable, quote, suggest

PROJECT = "gbp-lite"
_SUFFIXES = (".conf", ".ini")
_LARGEST_FILE = 1 << 20


@dataclasses.dataclass(frozen=True)
class Setting:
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
        """Too late to know the line, so the work is done below."""

    def _split_key_value(self, line: str) -> tuple[str, list[str]]:
        key, value = super()._split_key_value(line)
        place = f"{self._path}:{self.lineno}"
        if self._section is None:
            raise exceptions.ConfigurationError(f"{place}: a [section] must come first")
        self.settings.append(Setting(self._section, key, place))
        return key, value


def find_files(files: Sequence[str], directories: Sequence[str]) -> list[str]:
    """The files to read: those named, else those on oslo.config's search path."""
    if not files and not directories:
        files = [
            path
            for suffix in _SUFFIXES
            for path in cfg.find_config_files(PROJECT, PROJECT, suffix)
        ]
        directories = cfg.find_config_dirs(PROJECT, PROJECT)
    found = list(files)
    for directory in directories:
        with _reading(directory):
            paths = sorted(pathlib.Path(directory).expanduser().iterdir())
        found += [str(path) for path in paths if path.suffix in _SUFFIXES]
    return found


@contextlib.contextmanager
def _reading(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise exceptions.ConfigurationError(f"{path}: {error.strerror}") from None
    except encoding.NotText as error:
        raise exceptions.ConfigurationError(f"{path}:{error.line}: {error}") from None
    except iniparser.ParseError as error:
        # Without the line itself, which may hold a password.
        raise exceptions.ConfigurationError(
            f"{path}:{error.lineno}: {error.msg}"
        ) from None


def load(
    files: Sequence[str | os.PathLike[str]], *more: Callable[[cfg.ConfigOpts], None]
) -> Config:
    """``more`` register the options that must be known before parsing."""
    conf = Config()
    for register in (options.register, *more):
        register(conf)
    settings: list[Setting] = []
    # oslo.config opens files itself and trips on a byte-order mark, so it is
    # given clean copies.
    with tempfile.TemporaryDirectory(prefix="gbp-lite-") as scratch:
        copies = []
        for index, path in enumerate(os.fspath(one) for one in files):
            scanner = _Scanner(path)
            with _reading(path), open(os.path.expanduser(path), "rb") as file:
                raw = file.read(_LARGEST_FILE + 1)
                if len(raw) > _LARGEST_FILE:
                    raise exceptions.ConfigurationError(f"{path}: larger than 1 MiB")
                text = encoding.decode(raw)
                scanner.parse(text.split("\n"))
            settings += scanner.settings
            copies.append(os.path.join(scratch, f"{index}.conf"))
            pathlib.Path(copies[-1]).write_text(
                text, encoding="locale", errors="replace"
            )
        conf.settings = settings
        _parse(conf, copies)
    return conf


def _parse(conf: Config, paths: list[str]) -> None:
    # For a bad value of one of oslo.log's options, oslo.config prints and exits.
    complaint = io.StringIO()
    try:
        with contextlib.redirect_stderr(complaint):
            conf([], PROJECT, default_config_files=paths, default_config_dirs=[])
    except (cfg.Error, SystemExit) as error:
        reason = complaint.getvalue().strip().removeprefix("argument --") or str(error)
        name = reason.partition(":")[0].replace("-", "_")
        places = [f"{one.place}: " for one in conf.settings if one.name == name]
        raise exceptions.ConfigurationError(
            printable("".join(places[-1:]) + reason)
        ) from None


def _sections(conf: cfg.ConfigOpts) -> dict[str, list[str]]:
    """The names of the registered options, by section."""
    sections: dict[str, list[str]] = {"DEFAULT": []}
    for name in conf:
        with contextlib.suppress(cfg.Error, ValueError):
            if isinstance(conf[name], cfg.ConfigOpts.GroupAttr):
                sections[name] = list(conf[name])
                continue
        sections["DEFAULT"].append(name)
    return sections


def check_names(conf: cfg.ConfigOpts) -> None:
    """Refuse unknown options in the sections that are registered."""
    if isinstance(conf, Config):
        sections = _sections(conf)
        for setting in conf.settings:
            _check_known(setting, sections)


def check_values(conf: cfg.ConfigOpts) -> None:
    """Refuse bad values now, rather than when they are first used."""
    if isinstance(conf, Config):
        sections = _sections(conf)
        places = {(one.section, one.name): f"{one.place}: " for one in conf.settings}
    else:
        # A host service's other sections are not ours to judge.
        sections = {name: [one.dest for one in ours] for name, ours in options.SECTIONS}
        places = {}
    for section, names in sections.items():
        for name in names:
            _check_value(conf, section, name, places.get((section, name), ""))


def _check_known(setting: Setting, sections: dict[str, list[str]]) -> None:
    section, name = setting.section, setting.name
    if name in sections.get(section, ()):
        return
    homes = [home for home, names in sections.items() if name in names]
    if section in sections and section != "DEFAULT":
        hint = (
            f"; it belongs in [{homes[0]}]"
            if homes
            else suggest(name, sections[section])
        )
        problem = f"unknown option {quote(name)} in [{section}]{hint}"
    elif homes and (
        section == "DEFAULT" or difflib.get_close_matches(section, homes, cutoff=0.8)
    ):
        problem = f"{name} belongs in [{homes[0]}], not in [{printable(section)}]"
    else:
        return
    raise exceptions.ConfigurationError(f"{setting.place}: {problem}")


def _check_value(conf: cfg.ConfigOpts, section: str, name: str, place: str) -> None:
    try:
        (conf if section == "DEFAULT" else conf[section])[name]
    except (cfg.NoSuchOptError, cfg.TemplateSubstitutionError, RecursionError):
        reason = "a $ starts the name of another option; write $$ for a plain one"
    except (cfg.Error, ValueError) as error:
        reason = printable(str(error).rpartition("is not valid: ")[2])
    else:
        return
    raise exceptions.ConfigurationError(f"{place}[{section}] {name}: {reason}")
