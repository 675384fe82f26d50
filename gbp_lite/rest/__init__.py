"""The GBP REST API. All but ``options`` needs the ``rest`` extra."""
