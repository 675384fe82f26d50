"""Makes the stored policy real on one Linux host.

``loop`` hears of changes, ``desired`` says what each router should be, and a
``keeper`` for each router leads them through its rooms: ``firewall``, ``router``,
``workloads`` and ``dhcp``. A room compares what was touched, in the policy or in the
kernel, and writes the difference.
"""
