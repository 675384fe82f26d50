"""A kit for testing drivers. It needs the ``testing`` extra."""

try:
    from gbp_lite.testing.conformance import DriverConformance
    from gbp_lite.testing.fixture import PluginFixture
    from gbp_lite.testing.packets import Packet
except ModuleNotFoundError as error:
    error.add_note("gbp_lite.testing needs the extra: pip install '.[testing]'")
    raise
from gbp_lite.testing.recording import Call, RecordingDriver

__all__ = ["Call", "DriverConformance", "Packet", "PluginFixture", "RecordingDriver"]
