"""The web console, for reading and asking. It calls only the plugin."""
