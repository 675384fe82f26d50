"""Either release runs this, to try many examples in one process.

It reads a JSON list, in which a list is a command's arguments and a text is a Python
program. It prints the exit status and the output of each.
"""

import contextlib
import io
import json
import sys

from gbp_lite.cli import main


def run(example):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        if isinstance(example, list):
            status = main.main(example)
        else:
            exec(example, {})
            status = 0
    return status, out.getvalue()


if __name__ == "__main__":
    print(json.dumps([run(example) for example in json.load(sys.stdin)]))
