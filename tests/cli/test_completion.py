"""The completion script, in a real bash."""

import subprocess

from tests.support import base, programs

# As readline does at a Tab after the last word.
PRESS_TAB = """
press_tab() {
    COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
    "$(complete -p gbp-lite | sed -E 's/.*-F ([^ ]+).*/\\1/')"
    echo "${COMPREPLY[@]}"
}
"""
OFFERS = {
    "gbp-lite dri": "drivers driver",
    "gbp-lite user ''": "add remove list",
    "gbp-lite --config-file pol": "policy.yaml policies",
    "gbp-lite --debug plan --pr": "--project --prune",
    "gbp-lite plan -f ''": "table json markdown",
    "gbp-lite apply --prune policy.yaml pol": "policy.yaml policies",
    "gbp-lite diff policy.yaml policy.": "policy.yaml",
    "gbp-lite install service --root pol": "policies",
    "gbp-lite list policy_t": "policy_targets policy_target_groups",
    "gbp-lite list floating_": "floating_addresses",
    "gbp-lite show gr": "group",
    "gbp-lite show group pol": "",
    "gbp-lite completion ''": "bash zsh",
}


class CompletionTest(base.TestCase):
    def test_bash_completes_commands_flags_choices_kinds_and_files(self):
        self.write("", "policy.yaml")
        (self.directory / "policies").mkdir()
        script = self.command("--config-file", "missing.ini", "completion", "bash").out
        script += PRESS_TAB + "".join(f"press_tab {line}\n" for line in OFFERS)
        done = subprocess.run(
            [programs.require("bash"), "--norc", self.write(script, "try.sh")],
            cwd=self.directory,
            capture_output=True,
            text=True,
            check=True,
        )
        self.assertEqual("", done.stderr)
        offered = done.stdout.splitlines()
        for (line, expected), words in zip(OFFERS.items(), offered, strict=True):
            self.assertEqual(sorted(expected.split()), sorted(words.split()), line)
