"""Writes the generated files, or with --check says if they are stale."""

import os
import pathlib
import subprocess
import sys

ROOT = pathlib.Path(__file__).parent.parent


def tool(name: str, *arguments: str) -> list[str]:
    return [sys.executable, str(ROOT / "tools" / name), *arguments]


COMMANDS = {
    "docs/reference/attributes.rst": tool("attributes_page.py"),
    "docs/reference/commands.rst": tool("commands_page.py"),
    "docs/reference/options.rst": tool("options_page.py"),
    "etc/gbp-lite.ini.sample": [
        "oslo-config-generator",
        "--config-file",
        str(ROOT / "etc/config-generator.conf"),
    ],
    "etc/api-policy.yaml.sample": [
        "oslopolicy-sample-generator",
        "--namespace",
        "gbp_lite",
    ],
    "etc/policy-file.schema.json": ["gbp-lite", "--config-file", os.devnull, "schema"],
    "gbp_lite/resources.py": tool("typed_resources.py", "types"),
    "gbp_lite/core/typed_reads.py": tool("typed_resources.py", "reads"),
}


def main() -> int:
    stale = []
    for name, command in COMMANDS.items():
        text = subprocess.run(
            command, check=True, capture_output=True, text=True
        ).stdout
        if "--check" not in sys.argv:
            (ROOT / name).write_text(text)
        elif (ROOT / name).read_text() != text:
            stale.append(name)
    for name in stale:
        print(f"{name} is out of date; run `tox -e generate`")
    return 1 if stale else 0


if __name__ == "__main__":
    sys.exit(main())
