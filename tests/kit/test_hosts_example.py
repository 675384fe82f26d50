import runpy

from tests.support import base

HostsFileTest = runpy.run_path(
    base.ROOT / "examples/hosts_driver/test_gbp_hosts.py", run_name=__name__
)["HostsFileTest"]
