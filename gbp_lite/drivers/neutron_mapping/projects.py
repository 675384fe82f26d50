"""Maps our projects to Keystone's."""

from collections.abc import Callable, Iterable, Mapping


class Projects:
    """:param look_up: gives Keystone's id for a name or an id, or None."""

    def __init__(
        self, renamed: Mapping[str, str], look_up: Callable[[str], str | None]
    ) -> None:
        self._renamed = renamed
        self._look_up = look_up
        self._known: dict[str, str] = {}

    def ids(self, projects: Iterable[str]) -> dict[str, str]:
        """Keystone's id for each that it has. One that it lacks is asked for anew."""
        wanted = set(projects)
        for project in wanted - self._known.keys():
            if id := self._look_up(self._renamed.get(project, project)):
                self._known[project] = id
        return {
            project: self._known[project] for project in wanted & self._known.keys()
        }

    def absence(self, project: str) -> str:
        """What to tell the user about a project that Keystone lacks."""
        return (
            f"Keystone has no project {self._renamed.get(project, project)!r}; create "
            "it, or name another in [neutron_mapping] projects"
        )
