from gbp_lite import testing
from gbp_lite.drivers import ovn_mapping
from gbp_lite.testing import chapters
from tests.drivers.ovn_mapping.central import Central


class ConformanceTest(testing.DriverConformance):
    """It has no ``passes``, since the driver's own tests send real packets."""

    driver = ovn_mapping.OvnMappingDriver
    supports = tuple(chapters.NEWER)

    def options(self):
        self.central = self.useFixture(Central())
        return {"ovn_mapping": self.central.options}

    def first(self, table):
        _, uuid = min(self.central.column(table, "_uuid"))
        return uuid

    def damage_backend(self):
        nbctl = self.central.nbctl
        nbctl("set", "ACL", self.first("ACL"), "match=ip", "action=allow")
        yield "an ACL allows anything"
        nbctl("clear", "Port_Group", "gbp_lite_deny", "ports")
        yield "nothing is denied"
        nbctl("lsp-del", self.first("Logical_Switch_Port"))
        yield "a port is missing"
        nbctl("lr-del", self.first("Logical_Router"))
        yield "a router is missing"
        self.central.stop(wipe=True)
        self.central.start()
        yield "the database is empty"
