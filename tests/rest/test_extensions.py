"""What drivers add to the API."""

import jsonschema

from gbp_lite import exceptions
from tests.rest import test_app
from tests.support import qos
from tests.support.qos import GROUP

GROUPS = f"{test_app.POLICY}/policy_target_groups"


class ExtensionTest(test_app.ApiTestCase):
    drivers = {"qos": qos.Qos}

    def serve(self):
        qos.install(self)
        super().serve()

    def post(self, status, values):
        return self.ask("mia", "POST", GROUPS, status, json={GROUP: values})

    def test_values_go_in_come_out_and_filter(self):
        made = self.post(201, {"name": "web", "qos:kbps": 5})[GROUP]
        self.assertEqual((5, "q-web"), (made["qos:kbps"], made["qos:queue_id"]))
        self.post(201, {})
        self.assertEqual(
            {"policy_target_groups": [{"name": "web", "qos:kbps": 5}]},
            self.ask(
                "mia", "GET", f"{GROUPS}?qos:kbps=5&fields=name&fields=qos:kbps", 200
            ),
        )
        self.post(400, {"qos:kbps": -1})
        self.post(403, {"qos:exempt": True})
        self.ask("mia", "GET", f"{GROUPS}?qos:kbps=fast", 400)

    def test_the_openapi_document_has_them(self):
        document = self.client.simulate_get("/openapi.json").json

        def is_valid(part, body):
            schema = document | part["content"]["application/json"]["schema"]
            return jsonschema.Draft202012Validator(schema).is_valid(body)

        create = document["paths"][GROUPS]["post"]
        made = self.post(201, {"qos:class": "a"})
        self.assertTrue(is_valid(create["responses"]["201"], made))
        for values, is_right in (
            ({"qos:kbps": 1, "qos:class": None}, True),
            ({"qos:kbps": -1}, False),
            ({"qos:queue_id": "q"}, False),
        ):
            self.assertEqual(is_right, is_valid(create["requestBody"], {GROUP: values}))
        listing = document["paths"][GROUPS]["get"]["parameters"]
        self.assertIn("qos:kbps", [parameter.get("name") for parameter in listing])

    def test_the_openapi_document_says_who_may_set_what(self):
        document = self.client.simulate_get("/openapi.json").json
        schemas = document["components"]["schemas"]

        def read_only(schema):
            properties = schemas[schema]["properties"]
            return {name for name in properties if properties[name].get("readOnly")}

        self.assertLessEqual({"id", "status", "qos:queue_id"}, read_only(GROUP))
        for request in (f"{GROUP}_create", f"{GROUP}_update"):
            properties = schemas[request]["properties"]
            self.assertEqual(set(), read_only(request))
            self.assertEqual(set(), read_only(GROUP) & properties.keys())
            self.assertIn("Only an admin", properties["shared"]["description"])
            self.assertNotIn("Only an admin", str(properties["name"]))

    def test_a_backend_s_conflict_is_409_and_its_driver_knows_the_caller(self):
        def refuse(driver, context):
            if context.operation == "create":
                caller = context.caller
                raise exceptions.BackendConflict(
                    f"{caller.user} is a {caller.roles[0]}"
                )

        self.patch(qos.Qos, "postcommit", refuse)
        self.serve()
        error = self.post(409, {})["NeutronError"]
        self.assertEqual("BackendConflict", error["type"])
        self.assertIn("mia is a member", error["message"])
