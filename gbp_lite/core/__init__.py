"""The plugin, the lifecycle of a change, and its delivery to drivers."""
