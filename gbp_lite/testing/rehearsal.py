"""Finds out, without writing to the backend, what can be asked of a driver."""

from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from gbp_lite import exceptions
from gbp_lite.core.delivery.check import Check
from gbp_lite.core.driver import PolicyDriver
from gbp_lite.testing import alterations
from gbp_lite.testing.fixture import Options, PluginFixture
from gbp_lite.testing.story import Story

NAME = "under_test"

#: Makes a story with these chapters, for a plugin.
Author = Callable[[PluginFixture, Collection[str]], Story]


class Rehearsal(NamedTuple):
    """What a run in a throwaway database has shown."""

    #: The chapters that the driver refuses in precommit, with its words.
    refused: dict[str, str]
    #: Whether its ``audit`` notices a backend that has none of the policy.
    audit_sees: bool
    #: Whether that ``audit``, which was not to repair, has done so.
    mends_unasked: bool


def run(
    driver: type[PolicyDriver], options: Options, author: Author, tried: set[str]
) -> Rehearsal:
    """Tell the story during an outage, dropping each of ``tried`` that is refused."""
    outage = alterations.Outage()
    outage.is_on = True
    with PluginFixture({NAME: outage.applied_to(driver)}, options) as fixture:
        refused = _refused(fixture, author, tried)
        with fixture.plugin.transaction(fixture.context):
            list(author(fixture, ()).build())
        check = audit(fixture, repair=False)
        again = audit(fixture, repair=False)
    return Rehearsal(refused, _sees(check), _sees(check) and not _sees(again))


def _sees(check: Check) -> bool:
    return bool(check.findings or check.error)


def _refused(fixture: PluginFixture, author: Author, tried: set[str]) -> dict[str, str]:
    if not refusal(fixture, author(fixture, tried).whole()):
        return {}
    if error := refusal(fixture, author(fixture, ()).whole()):
        error.add_note("If the backend cannot do that, say so in `refuses`.")
        raise error
    accepted: list[str] = []
    refused = {}
    for name in sorted(tried):
        if error := refusal(fixture, author(fixture, [*accepted, name]).whole()):
            refused[name] = str(error)
        else:
            accepted.append(name)
    return refused


def refusal(
    fixture: PluginFixture, steps: Iterable[str]
) -> exceptions.GroupPolicyError | None:
    """Take the steps and roll them back. A hook that crashes has refused nothing."""
    try:
        with fixture.plugin._service.writing(dry_run=True):
            list(steps)
    except exceptions.GroupPolicyDriverError:
        raise
    except exceptions.GroupPolicyError as error:
        return error
    return None


def audit(fixture: PluginFixture, *, repair: bool) -> Check:
    """Call the ``audit`` of the driver under test, and deliver nothing."""
    service = fixture.plugin._service
    (driver,) = (driver for driver in service.chain.drivers if driver.name == NAME)
    return service.delivery.audit(driver, repair)
