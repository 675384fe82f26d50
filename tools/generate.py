"""Writes the generated files in etc/, or with --check says if they are stale."""

import pathlib
import subprocess
import sys

ETC = pathlib.Path(__file__).parent.parent / "etc"
COMMANDS = {
    "gbp-lite.ini.sample": [
        "oslo-config-generator",
        "--config-file",
        str(ETC / "config-generator.conf"),
    ],
    "api-policy.yaml.sample": [
        "oslopolicy-sample-generator",
        "--namespace",
        "gbp_lite",
    ],
    "policy-file.schema.json": ["gbp-lite", "schema"],
}


def main() -> int:
    stale = []
    for name, command in COMMANDS.items():
        text = subprocess.run(
            command, check=True, capture_output=True, text=True
        ).stdout
        if "--check" not in sys.argv:
            (ETC / name).write_text(text)
        elif (ETC / name).read_text() != text:
            stale.append(name)
    for name in stale:
        print(f"etc/{name} is out of date; run `tox -e generate`")
    return 1 if stale else 0


if __name__ == "__main__":
    sys.exit(main())
