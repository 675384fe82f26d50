"""Takes committed changes to the postcommit hooks: in order, and without loss.

The ``dispatcher`` has a ``deliverer`` for each driver. That takes the driver's
``claim``, and runs jobs under it: a ``batch`` of changes, or a full ``check``. What a
batch cannot deliver goes into the ``backlog``. A job that ends without its claim is
made up for by ``repairs``.
"""
