"""Gives containers their targets, and takes them away again.

``server`` has the agent's socket. ``docker``, ``netavark``, ``cni`` and ``run`` each
translate one protocol into calls of ``Containers``. The ``collector`` sees to what no
runtime reports.
"""
