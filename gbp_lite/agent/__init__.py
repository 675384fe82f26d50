"""Makes the stored policy real on one Linux host.

``loop`` hears of changes, ``desired`` says what each router should be, and a
``keeper`` for each router leads them through its rooms: ``firewall``, ``router``,
``workloads``, ``names`` and ``dhcp``. A room compares what was touched, in the policy
or in the kernel, and writes the difference. ``host`` does that for the host's own
namespace, and ``containers`` answers the runtimes from threads of its own.
"""
