"""A Neutron service plugin, with which Neutron serves ``/v2.0/grouppolicy``.

It is a thin face on the public ``Plugin``, and so an example of embedding.
"""
