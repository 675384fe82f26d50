"""Checks a new driver's name, and fills the templates in."""

import json
import pathlib
import re
import string
from importlib import metadata, resources, util

from gbp_lite import exceptions
from gbp_lite.core import chain
from gbp_lite.model.text import quote

_NAME = re.compile(r"[a-z][a-z0-9]*(_[a-z0-9]+)*")
_LONGEST_NAME = 24
# A driver's options are in the section of its name, so it cannot be one of these.
SECTIONS = frozenset(
    (
        "agent",
        "api",
        "apic_segment_default",
        "database",
        "default",
        "group_policy",
        "group_policy_group",
        "group_policy_implicit_policy",
        "keystone_authtoken",
        "oslo_policy",
        "quotas",
    )
)
# Each is made from the template of the same file name.
_FILES = (
    "README.rst",
    "gbp-lite.ini",
    "pyproject.toml",
    "tox.ini",
    "$module/__init__.py",
    "$module/backend.py",
    "$module/driver.py",
    "$module/options.py",
    "$module/rules.py",
    "tests/__init__.py",
    "tests/test_conformance.py",
)


def write(name: str, directory: pathlib.Path) -> list[pathlib.Path]:
    """Fill a directory that is new or empty, and return the files."""
    _check(name)
    if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
        raise exceptions.BadRequest(
            f"{directory} exists and is not an empty directory; name another with "
            "--directory"
        )
    words = {
        "name": name,
        "module": f"gbp_{name}",
        "Class": name.title().replace("_", "") + "Driver",
        "distribution": "gbp-lite-" + name.replace("_", "-"),
        "requirement": _requirement(),
    }
    words["underline"] = "=" * len(words["distribution"])
    texts = {
        directory / string.Template(file).substitute(words): _filled(file, words)
        for file in _FILES
    }
    for path, text in texts.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    return list(texts)


def _filled(file: str, words: dict[str, str]) -> str:
    name = pathlib.PurePosixPath(file).name
    if name == "__init__.py":
        return ""
    template = resources.files("gbp_lite.scaffold") / "templates" / f"{name}.in"
    return string.Template(template.read_text(encoding="utf-8")).substitute(words)


def _check(name: str) -> None:
    if not _NAME.fullmatch(name):
        problem = (
            "use lower-case letters, digits and single underscores, as in my_switch"
        )
    elif len(name) > _LONGEST_NAME:
        problem = f"it is longer than {_LONGEST_NAME} characters"
    elif name in chain.installed():
        problem = "a driver of that name is installed"
    elif name in SECTIONS:
        problem = f"the section [{name}] holds gbp_lite's own options"
    elif util.find_spec(f"gbp_{name}"):
        problem = f"a module called gbp_{name} is installed"
    else:
        return
    raise exceptions.BadRequest(f"a driver cannot be called {quote(name)}: {problem}")


def _requirement() -> str:
    """What has pip fetch gbp_lite from where this copy came, as PEP 610 records it."""
    for installed in metadata.distributions(name="gbp_lite"):
        if record := installed.read_text("direct_url.json"):
            origin = json.loads(record)
            url = origin["url"]
            if checkout := origin.get("vcs_info"):
                url = f"{checkout['vcs']}+{url}@{checkout['commit_id']}"
            return f"gbp_lite[testing] @ {url}"
    return f"gbp_lite[testing]>={metadata.version('gbp_lite')}"
