"""A kit for testing drivers. It needs the ``testing`` extra."""

from gbp_lite.testing.conformance import DriverConformance
from gbp_lite.testing.fixture import PluginFixture
from gbp_lite.testing.recording import Call, RecordingDriver

__all__ = ["Call", "DriverConformance", "PluginFixture", "RecordingDriver"]
