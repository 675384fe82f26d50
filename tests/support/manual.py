"""Reads the examples out of the pages of the manual."""

import re
import textwrap


def blocks(path, language):
    found = re.findall(
        rf"\.\. code-block:: {language}\n\n((?:   .*\n|\n)+)", path.read_text()
    )
    return [textwrap.dedent(block) for block in found]
