"""The answers that a healthy Neutron never gives, such as those of a proxy."""

from gbp_lite import exceptions
from gbp_lite.drivers.neutron_mapping.api import Answer, Api, NeutronError
from tests.support import base


def error(status, type):
    return Answer(status, {"NeutronError": {"type": type, "message": "words"}})


class ApiTest(base.TestCase):
    def api(self, *answers):
        self.requests, left = [], iter(answers)
        return Api(lambda request: self.requests.append(request) or next(left), 60)

    def test_an_outage_blames_no_resource(self):
        for answer in (
            *(Answer(status, None) for status in (200, 302, 401, 429, 502, 504)),
            error(503, "ServiceUnavailable"),
        ):
            update = self.api(answer).update
            self.refused(
                exceptions.RetryLater, str(answer.status), update, "ports", "x", {}
            )

    def test_a_refusal_is_the_resources_own(self):
        for answer in (
            error(400, "BadRequest"),
            error(500, "HTTPInternalServerError"),
            error(503, "NoNetworkAvailable"),
        ):
            self.refused(
                NeutronError, "words", self.api(answer).create, "networks", [{}]
            )

    def test_a_forbidden_call_asks_for_the_admin_role(self):
        forbidden, words = error(403, "PolicyNotAuthorized"), "needs the admin role"
        self.refused(NeutronError, words, self.api(forbidden).create, "ports", [{}])
        self.refused(exceptions.RetryLater, words, self.api(forbidden).find, "ports")

    def test_a_list_that_fails_is_never_taken_for_an_empty_one(self):
        links = [{"rel": "next", "href": "http://inner/v2.0/ports?marker=a"}]
        first = Answer(200, {"ports": [{"id": "a"}], "ports_links": links})
        for answer in (error(404, "PortNotFound"), Answer(200, {}), Answer(500, None)):
            self.refused(
                exceptions.RetryLater, "ports", self.api(first, answer).find, "ports"
            )
            self.assertEqual("/ports?marker=a", self.requests[-1].path)

    def test_only_neutron_can_say_that_something_is_gone(self):
        self.api(error(404, "PortNotFound")).delete("ports", "x")
        self.refused(
            NeutronError, "404", self.api(Answer(404, None)).delete, "ports", "x"
        )
