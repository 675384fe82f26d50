"""Refuses the options that oslo.config would ignore, or fail on only later."""

import contextlib
import difflib
import math
import os
from collections.abc import Iterable, Iterator

from oslo_config import cfg

from gbp_lite import exceptions
from gbp_lite.core import option_wording, options
from gbp_lite.core.config import Config, Setting
from gbp_lite.model.text import printable, quote, suggest

_NEED_THEIR_NUMBERS = ("group_policy", "agent", "api")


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


def typos(conf: cfg.ConfigOpts) -> Iterator[str]:
    """Settings that nearly match an option, while some may yet be unregistered."""
    if isinstance(conf, Config):
        sections = _sections(conf)
        for setting in conf.settings:
            name, known = setting.name, sections.get(setting.section, [])
            close = difflib.get_close_matches(name, known, cutoff=0.8)
            if close and name not in known:
                yield f"{setting.place} has {quote(name)}, not {quote(close[0])}"


def check_values(conf: cfg.ConfigOpts) -> None:
    """Refuse bad values now, rather than when they are first used."""
    if isinstance(conf, Config):
        sections = _sections(conf)
        places = {
            (setting.section, setting.name): f"{setting.place}: "
            for setting in conf.settings
        }
    else:
        # A host service's other sections are not ours to judge.
        sections = {
            name: [option.dest for option in ours] for name, ours in options.SECTIONS
        }
        places = {}
    for section, names in sections.items():
        for name in names:
            _check_value(conf, section, name, places.get((section, name), ""))


def required(conf: cfg.ConfigOpts) -> set[tuple[str, str]]:
    """The section and name of each option that is registered as ``required``."""
    # oslo.config has no public way to the registered options.
    return {
        (group.name if group else "DEFAULT", info["opt"].dest)
        for info, group in conf._all_opt_infos()
        if info["opt"].required
    }


def check_given(conf: cfg.ConfigOpts, names: Iterable[tuple[str, str]]) -> None:
    """Refuse the first of these options, by section and name, that has no value."""
    for section, name in sorted(names):
        group = conf if section == "DEFAULT" else conf[section]
        if group[name] is None:
            raise exceptions.ConfigurationError(f"[{section}] {name} is required")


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


def _declared(conf: cfg.ConfigOpts, section: str, name: str) -> cfg.Opt:
    info = conf._get_opt_info(name, None if section == "DEFAULT" else section)
    option: cfg.Opt = info["opt"]
    return option


def _check_value(conf: cfg.ConfigOpts, section: str, name: str, place: str) -> None:
    try:
        group = conf if section == "DEFAULT" else conf[section]
        value = group[name]  # Reading a value is what parses it.
    except (cfg.NoSuchOptError, cfg.TemplateSubstitutionError, RecursionError):
        reason = "a $ starts the name of another option; write $$ for a plain one"
    except (cfg.Error, ValueError) as error:
        _, _, complaint = str(error).rpartition("is not valid: ")
        reason = printable(
            option_wording.bad_value(_declared(conf, section, name), complaint)
        )
    else:
        # oslo.config lets these two past its bounds.
        is_nan = isinstance(value, float) and math.isnan(value)
        is_blank = (
            value is None
            and section in _NEED_THEIR_NUMBERS
            and isinstance(_declared(conf, section, name).default, int | float)
        )
        if not (is_nan or is_blank):
            return
        reason = "expected a number"
    if (variable := f"OS_{section}__{name}".upper()) in os.environ:
        place = f"{variable}: "
    raise exceptions.ConfigurationError(f"{place}[{section}] {name}: {reason}")
