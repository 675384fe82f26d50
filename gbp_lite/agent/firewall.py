"""Loads a ruleset into the current namespace, unless it is there already."""

import contextlib
import hashlib
import json
import pathlib
from collections.abc import Mapping

from gbp_lite.agent import system
from gbp_lite.agent.ruleset import TABLES, Table


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _loaded() -> str:
    return system.run("nft", "--stateless", "list", "ruleset")


def ensure(tables: Mapping[str, Table], receipt: pathlib.Path) -> list[str]:
    """nft lists a ruleset in other words than it was given. So ``receipt`` pairs
    what was last given with what was listed then, to compare the kernel against."""
    text = "".join(table.text(name) for name, table in tables.items())
    given, _, listed = system.read_file(receipt).partition(" ")
    if given == _digest(text):
        if listed == _digest(_loaded()):
            return []
    elif given:
        with contextlib.suppress(system.HostError):
            return _load(_emptying(tables) + text, text, receipt)
    # Replacing the tables mends any damage, but can drop a packet or two.
    replacing = "".join(f"table {name}\ndelete table {name}\n" for name in tables)
    return _load(replacing + text, text, receipt)


def _emptying(tables: Mapping[str, Table]) -> str:
    commands = [f"flush table {name}" for name in tables]
    commands += [
        f"flush {title.replace(' ', f' {name} ')}"
        for name, table in tables.items()
        for title in table.sets
    ]
    for item in json.loads(system.run("nft", "--json", "list", "chains"))["nftables"]:
        chain = item.get("chain")
        name = chain and f"{chain['family']} {chain['table']}"
        if name in tables and chain["name"] not in tables[name].chains:
            commands.append(f"delete chain {name} handle {chain['handle']}")
    return "\n".join(commands) + "\n"


def _load(script: str, text: str, receipt: pathlib.Path) -> list[str]:
    system.run("nft", "--file", "-", text=script)
    listed = _loaded()
    if not all(f"table {name} {{" in listed for name in TABLES):
        raise system.HostError("the ruleset vanished as soon as it was loaded")
    system.write_file(receipt, f"{_digest(text)} {_digest(listed)}")
    return ["load the ruleset"]
