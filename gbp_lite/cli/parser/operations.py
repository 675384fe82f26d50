"""The commands for backends, the database, the REST API and gbp_lite's own tools."""

from gbp_lite.cli.parser.commands import TABLE_OR_JSON, Commands, count, flag

TITLE = "Operate and extend gbp_lite"


def declare(commands: Commands) -> None:
    """Add them, those that an operator needs most first."""
    for add in (
        _status,
        _drivers,
        _sync,
        _audit,
        _db,
        _serve,
        _user,
        _driver,
        _completion,
    ):
        add(commands)


def _status(commands: Commands) -> None:
    commands.add(
        "status",
        "show whether every backend enforces the stored policy",
        """
        For each backend it shows whether it is alive, the revision that it has reached,
        and its errors. It exits 0 only if all of them have caught up. See
        docs/concepts/delivery.rst.
        """,
        examples=["gbp-lite status"],
        module="status",
        formats=TABLE_OR_JSON,
    )


def _drivers(commands: Commands) -> None:
    parser = commands.add(
        "drivers",
        "show the chain of drivers",
        """
        For each driver it shows its hooks, the number of changes that it has yet to
        take, and its last error. It also names the drivers that are installed but not
        in `policy_drivers`. See docs/concepts/delivery.rst.
        """,
        examples=["gbp-lite drivers"],
        module="operations",
        formats=TABLE_OR_JSON,
    )
    parser.add_argument(
        "--retire",
        metavar="NAME",
        help="instead, forget a driver that has left the chain, so that `status` no "
        "longer expects it; its backend is left as it is",
    )


def _sync(commands: Commands) -> None:
    parser = commands.add(
        "sync",
        "deliver pending changes to the drivers",
        """
        It tries once to deliver every change that a driver has yet to take, and exits 0
        only if none is left. See docs/concepts/delivery.rst.
        """,
        examples=["gbp-lite sync", "gbp-lite sync --watch"],
        module="operations",
    )
    flag(parser, "--watch", "keep delivering, and checking backends, until stopped")


def _audit(commands: Commands) -> None:
    parser = commands.add(
        "audit",
        "check the backends and the database, and repair them if asked",
        """
        Each backend compares itself with the policy, and the database is searched for
        leaked addresses and orphaned resources. It exits 1 if it finds anything that it
        has not repaired. See docs/how-to/audit.rst.
        """,
        examples=["gbp-lite audit", "gbp-lite audit --repair"],
        module="operations",
        formats=TABLE_OR_JSON,
    )
    flag(parser, "--repair", "mend what is found")


def _db(commands: Commands) -> None:
    commands.nest("db", "create or upgrade the database").add(
        "upgrade",
        "create the schema, or bring it up to date",
        """
        Run it on a new database, and after installing a new release. If it is
        interrupted, run it again. See docs/how-to/upgrade.rst.
        """,
        examples=["gbp-lite db upgrade"],
        module="operations",
    )


def _serve(commands: Commands) -> None:
    parser = commands.add(
        "serve",
        "serve the GBP REST API",
        """
        It serves the API, and the web console at `/ui`, until it is stopped. With local
        users, the first start makes the user `admin`, and writes that login to a file
        for your shell. It needs the `rest` extra. See docs/how-to/rest.rst.
        """,
        examples=["gbp-lite serve", "gbp-lite serve --port 8080 --openrc admin.rc"],
        module="api",
    )
    parser.add_argument(
        "--host",
        help="the address to listen on (default: `[api] host`, or else 127.0.0.1)",
    )
    parser.add_argument(
        "--port",
        type=count,
        metavar="N",
        help="the port to listen on (default: `[api] port`, or else 9696)",
    )
    parser.add_argument(
        "--openrc",
        metavar="PATH",
        help="where the first start writes the admin's login (default: openrc)",
    )


def _user(commands: Commands) -> None:
    users = commands.nest("user", "manage the REST API's local users")
    add = users.add(
        "add",
        "add a user",
        """
        It asks for the password, or reads it from standard input if that is not a
        terminal. See docs/how-to/rest.rst.
        """,
        examples=["gbp-lite user add alice --project shop --role reader"],
        module="api",
    )
    add.add_argument("--project", required=True, help="the project that they work in")
    add.add_argument(
        "--role",
        choices=("admin", "member", "reader"),
        default="member",
        help="what they may do (default: member)",
    )
    remove = users.add(
        "remove",
        "remove a user",
        "Their tokens stop working at once.",
        examples=["gbp-lite user remove alice"],
        module="api",
    )
    for parser in (add, remove):
        parser.add_argument("name", metavar="NAME", help="the user's name")
    users.add(
        "list",
        "list the users",
        "It shows the name, project and role of each user in `[api] users_file`.",
        examples=["gbp-lite user list"],
        module="api",
        formats=TABLE_OR_JSON,
    )


def _driver(commands: Commands) -> None:
    parser = commands.nest("driver", "start a driver of your own").add(
        "new",
        "write the package of a new driver, with its tests",
        """
        The package holds a working driver for you to build on. See
        docs/tutorials/driver.rst.
        """,
        examples=["gbp-lite driver new my_switch"],
        module="scaffold",
    )
    parser.add_argument(
        "name",
        metavar="NAME",
        help="its name in `policy_drivers`: up to 24 lower-case letters, digits and "
        "underscores, and not the name of an installed driver or of a section of "
        "gbp_lite's own options",
    )
    parser.add_argument(
        "--directory",
        metavar="DIR",
        help="where to write it, which must be new or empty (default: ./NAME)",
    )


def _completion(commands: Commands) -> None:
    parser = commands.add(
        "completion",
        "print a script that completes these commands in a shell",
        """
        With the script loaded, Tab completes commands, options, their choices, kinds
        and file names. It does not complete the names of resources, and needs no
        database or configuration.

        To turn it on, put the first example in `~/.bashrc`, or the second in `~/.zshrc`
        after `compinit`.
        """,
        examples=[
            'eval "$(gbp-lite completion bash)"',
            'eval "$(gbp-lite completion zsh)"',
        ],
        module="completion",
    )
    parser.add_argument(
        "shell",
        metavar="SHELL",
        choices=("bash", "zsh"),
        help="the shell: `bash` or `zsh`",
    )
