"""The help of every command, and its examples."""

import contextlib
import io
import os
import pathlib
import re
import shlex
import shutil

import fixtures

from gbp_lite.cli import parser
from tests.support import base, manual

# These set up a host, need recorded traffic, or run until they are stopped.
NOT_RUN = re.compile(
    r"^sudo |^gbp-lite (install|lab|serve|ui)\b|--tighten|--follow|--watch"
)


def leaves(command):
    if not command.subcommands:
        return [command]
    return [leaf for child in command.subcommands.values() for leaf in leaves(child)]


def arguments(example):
    """Without what is meant for the shell."""
    return shlex.split(re.search(r"gbp-lite ([^>)#]*)", example)[1])


class HelpTest(base.TestCase):
    def exits(self, status, *argv):
        printed = io.StringIO()
        with (
            contextlib.redirect_stdout(printed),
            contextlib.redirect_stderr(printed),
            fixtures.EnvironmentVariable("COLUMNS", "80"),
        ):
            raised = self.assertRaises(SystemExit, parser.build().parse_args, argv)
        self.assertEqual(status, raised.code)
        return printed.getvalue()

    def test_the_overview_has_each_command_once_and_fits(self):
        lines = self.exits(0, "--help").splitlines()
        listed = [line.split()[0] for line in lines if re.match(r"  \w+  ", line)]
        self.assertEqual(list(parser.build().subcommands), listed)
        self.assertLessEqual(len(lines), 55)
        self.assertLessEqual(max(map(len, lines)), 80)
        self.assertIn("gbp-lite list targets", lines[-1])

    def test_each_command_explains_its_arguments_and_ends_with_examples(self):
        for command in leaves(parser.build()):
            unexplained = [action for action in command._actions if not action.help]
            self.assertEqual([], unexplained, command.prog)
            shown = self.exits(0, *command.prog.split()[1:], "--help")
            self.assertEqual(command.examples[-1], shown.splitlines()[-1].strip())

    def test_each_example_is_a_valid_use_of_its_command(self):
        program = parser.build()
        for command in leaves(program):
            for example in command.examples:
                self.assertIn(command.prog, example)
                args = program.parse_args(arguments(example))
                self.assertEqual(command.get_default("function"), args.function)

    def test_a_mistyped_command_gets_a_suggestion_and_no_list(self):
        for argv, words in (
            (["aply"], "unknown command 'aply'; did you mean 'apply'?"),
            (["user", "remvoe"], "did you mean 'remove'?\nSee `gbp-lite user --help`."),
            (["zzz"], "unknown command 'zzz'\n"),
        ):
            shown = self.exits(2, *argv)
            self.assertIn(words, shown)
            self.assertEqual(3, len(shown.splitlines()), shown)
        self.assertIn("'table', 'json'", self.exits(2, "hits", "-f", "xml"))


class ExamplesTest(manual.PageTestCase):
    def run_example(self, example):
        self.command("--config-file", os.devnull, *arguments(example))

    def test_those_that_need_no_host_succeed(self):
        self.useFixture(fixtures.MonkeyPatch("sys.stdin", io.StringIO("a password\n")))
        program = parser.build()
        for example in program.examples:
            self.run_example(example)
        applied = pathlib.Path("gbp-lite.db").rename("applied.db")
        for command in leaves(program):
            # Each finds the policy as the first examples left it.
            pathlib.Path(shutil.copy(applied, "next.db")).replace("gbp-lite.db")
            for example in command.examples:
                if not NOT_RUN.search(example):
                    self.run_example(example)
