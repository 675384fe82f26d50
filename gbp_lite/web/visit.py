"""One request, as a page sees it."""

import functools
import urllib.parse
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import falcon

from gbp_lite import RequestContext, exceptions
from gbp_lite.model.schema import Filters, Resource
from gbp_lite.model.text import quote
from gbp_lite.plugin import Alerts, Ref, chart
from gbp_lite.web.door import Visitor
from gbp_lite.web.paging import Window
from gbp_lite.web.sources import Shown

_T = TypeVar("_T")
Resources = list[Resource]

#: The page about each kind that has one.
PAGES_OF_KINDS = {
    chart.GROUP: "group",
    chart.EXTERNAL_POLICY: "external-policy",
    chart.TARGET: "target",
    chart.RULE_SET: "rule-set",
}


class Visit:
    """Reads with the visitor's rights, and makes addresses.

    All pages are side by side and link to each other by relative addresses, so the
    console works below any path.
    """

    def __init__(
        self, request: falcon.Request, page: str, visitor: Visitor, shown: Shown
    ) -> None:
        self._request = request
        self.page = page
        self.visitor = visitor
        self.plugin, self.files = shown
        self.project_id = self._project()
        self.context = RequestContext(
            project_id=self.project_id,
            user_name=visitor.user,
            is_admin=visitor.is_admin,
            request_id=request.context.get("request_id"),
        )
        self.inspector = self.plugin.inspector(self.context)

    def _project(self) -> str:
        wanted, own = self.given("project"), self.visitor.project_id
        if self.files and wanted not in ("", self.files.project_id):
            raise exceptions.GbpResourceNotFound(
                f"the files are of project {quote(self.files.project_id)}"
            )
        if self.files:
            return self.files.project_id
        if wanted == own or not (wanted or self.visitor.is_admin):
            return own
        if not self.visitor.is_admin:
            raise exceptions.PolicyNotAuthorized(
                "only an admin may see another project"
            )
        if wanted:
            return self.plugin.project(wanted)
        # The first admin's own project is often empty.
        known = self.plugin.projects()
        return own if own in known or not known else known[0]

    @functools.cached_property
    def alerts(self) -> Alerts:
        """For the banner of every page."""
        return self.inspector.alerts()

    @property
    def version(self) -> int:
        """Differs whenever the policy does."""
        return self.files.version if self.files else self.alerts.revision

    # Parameters

    def given(self, name: str) -> str:
        """A parameter, or nothing. Names may have spaces around them, so those stay."""
        return self._request.get_param(name) or ""

    def required(self, name: str) -> str:
        """A parameter that the page cannot do without."""
        if not self.given(name):
            raise exceptions.HTTPBadRequest(f"this address lacks its parameter {name}")
        return self.given(name)

    def number(self, name: str) -> int:
        """That of a page, from 1."""
        text = self.given(name) or "1"
        if not (text.isascii() and text.isdigit() and len(text) < 8 and int(text)):
            raise exceptions.HTTPBadRequest(
                f"{name}: expected a page's number, not {quote(text)}"
            )
        return int(text)

    def window(self, whole: Sequence[_T], parameter: str, size: int) -> Window[_T]:
        """The page of a list that a parameter asks for."""
        return Window.on(whole, parameter, self.number(parameter), size)

    # Addresses

    def url(self, page: str, /, **parameters: object) -> str:
        """It names the project, so that it means the same to everybody.

        A parameter that is a keyword of Python is given with ``_`` after it.
        """
        query = {"project": None if self.files else self.project_id, **parameters}
        return address(page, {name.removesuffix("_"): query[name] for name in query})

    def here(self, **changed: object) -> str:
        """This page, with some parameters changed. None takes one away."""
        return self.url(self.page, **{**self._request.params, **changed})

    def key(self, ref: Ref) -> str:
        """What stands for it in an address. A file's ids change with each edit."""
        return ref.name if self.files else ref.id

    def as_end(self, ref: Ref) -> str:
        """The same, where its kind is not known otherwise."""
        return ref.prefixed if self.files else ref.id

    def link(self, ref: Ref) -> str | None:
        """The address of its page, if it has one that the visitor may see."""
        if not ref.id or ref.kind not in PAGES_OF_KINDS:
            return None
        return self.url(PAGES_OF_KINDS[ref.kind], name=self.key(ref))

    def between(self, page: str, source: Ref, destination: Ref) -> str | None:
        """The address of a page about two ends, if the visitor may see both."""
        if not (source.id and destination.id):
            return None
        return self.url(page, from_=self.as_end(source), to=self.as_end(destination))

    # The API's access rules

    def may(self, *rules: str, resource: Resource | None = None) -> bool:
        """Whether the API would answer, about the visitor's project or a resource."""
        target = {"project_id": self.visitor.project_id, **(resource or {})}
        return all(self.visitor.allows(rule, target) for rule in rules)

    def require(self, *rules: str, resource: Resource | None = None) -> None:
        """Raises ``PolicyNotAuthorized`` unless it would."""
        for rule in rules:
            if not self.may(rule, resource=resource):
                raise exceptions.PolicyNotAuthorized(
                    f"your role may not see this (access rule {rule})"
                )

    def named(self, kind: str) -> Resource:
        """The resource that the parameter ``name`` names, or gives the id of."""
        id = self.inspector.find(kind, self.required("name"))
        resource = self.plugin.get(self.context, kind, id)
        self.require(f"get_{kind}", resource=resource)
        return resource

    def permitted(self, kind: str, resources: Resources) -> Resources:
        """Those of some resources that the API would list."""
        rule = f"get_{kind}"
        if not self.may(rule):
            return []
        return [found for found in resources if self.may(rule, resource=found)]

    def search(self, kind: str, text: str, most: int) -> Sequence[Ref]:
        """The project's resources with a text in their names, the shortest first."""
        ids = self.inspector.search(kind, text, most)
        found = {resource["id"]: resource for resource in self.list(kind, {"id": ids})}
        return [Ref.to(kind, found[id]) for id in ids if id in found]

    def list(self, kind: str, filters: Filters, **more: Any) -> Resources:
        """What the API would list."""
        if not all(filters.values()):
            return []
        return self.permitted(
            kind, self.plugin.list(self.context, kind, filters, **more)
        )


def address(page: str, parameters: Mapping[str, Any]) -> str:
    """A page's relative address, without the parameters that are empty."""
    given = {name: value for name, value in parameters.items() if value}
    query = urllib.parse.urlencode(given, doseq=True, safe=":/*")
    return f"./{page}?{query}" if query else f"./{page}"
