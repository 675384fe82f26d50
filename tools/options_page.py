"""Prints docs/reference/options.rst, from the oslo.config declarations."""

import collections
from collections.abc import Iterator, Sequence
from importlib import metadata

import rst
from oslo_config import cfg, types

from gbp_lite.core import options as core_options
from gbp_lite.db import engine
from gbp_lite.drivers.neutron_mapping import options as neutron_options

HEAD = """\
.. Generated from the declarations of the options by `tox -e generate`. Do not edit.

Options
=======

This page lists every option of gbp_lite's own, by its section in the .ini file.
:doc:`/how-to/configuration` says where that file goes, and ``etc/gbp-lite.ini.sample``
is one to start from. In a file, write a list as ``a,b`` and a mapping as ``a:1,b:2``.

.. contents::
   :local:"""
# In the page's order.
SECTIONS = {
    "DEFAULT": "This section takes oslo.log's options, such as `debug`, `log_file` and "
    "`use_journal`. The manual of oslo.log describes them.",
    "database": "This section says where the policy is stored. Without a `connection`, "
    f"that is `{engine.DEFAULT_CONNECTION}`.",
    "group_policy": "These options choose the drivers, and say how changes reach them. "
    "See docs/concepts/delivery.rst.",
    "group_policy_group": "This applies whichever drivers are in the chain.",
    "group_policy_implicit_policy": "These options are for what the `implicit_policy` "
    "driver fills in when a request leaves it out. See docs/concepts/model.rst.",
    "resource_mapping": "This is for the `resource_mapping` driver, which makes "
    "networks, subnets, routers and ports.",
    "quotas": "These options limit how many resources of each kind a project may have.",
    "agent": "These options are for the Linux agent. See docs/backends/linux-host.rst.",
    "api": "These options are for the REST API. See docs/how-to/rest.rst. With "
    "`auth_strategy = keystone`, the section `[keystone_authtoken]` takes the options "
    "that the manual of keystonemiddleware describes.",
    "oslo_policy": "This says who may do what through the REST API. "
    "`etc/api-policy.yaml.sample` has the default rules.",
    "ovn_mapping": "These options are for the OVN driver. See docs/backends/ovn.rst.",
    "neutron_mapping": "These options are for the OpenStack driver. See "
    "docs/backends/openstack.rst. It gives keystoneauth's `timeout` a default of "
    f"{neutron_options.TIMEOUT_SECONDS} seconds.",
    "gbp_lite": "This section goes in `neutron.conf`, for the service plugin. See "
    "docs/backends/neutron-plugin.rst.",
    "apic_mapping": "These options are for the Cisco ACI driver. See "
    "docs/backends/apic.rst.",
    "apic_segment_default": "Each of `[apic_mapping] segments` has such a section, "
    "with its name in place of `default`. It says where the segment meets the fabric.",
}
# The options that a library declares, and documents.
BORROWED = {
    "database": ("oslo.db", dict(core_options.SECTIONS)["database"]),
    "neutron_mapping": ("keystoneauth", neutron_options.keystoneauth_options()),
}
TYPES = {"floating point": "number", "dict": "mapping", "uri": "URL"}


def declared() -> dict[str, list[cfg.Opt]]:
    sections = collections.defaultdict(list)
    points = metadata.distribution("gbp_lite").entry_points
    for point in points.select(group="oslo.config.opts"):
        for name, options in point.load()():
            sections[name] += options
    return sections


def spelt(value: object) -> str:
    if isinstance(value, list):
        return ",".join(value)
    return str(value).lower() if isinstance(value, bool) else str(value)


def type_of(option: cfg.Opt) -> str:
    name = option.type.type_name.removesuffix(" value")
    words = TYPES.get(name, name)
    if choices := getattr(option.type, "choices", None):
        return f"{words}, one of {', '.join(f'``{choice}``' for choice in choices)}"
    if not isinstance(option.type, types.Number) or option.type.min is None:
        return words
    if option.type.max is None:
        return f"{words}, at least {option.type.min:,}"
    return f"{words}, from {option.type.min:,} to {option.type.max:,}"


def entry(option: cfg.Opt) -> str:
    is_unset = option.default in (None, [], {})
    default = "no default" if is_unset else f"default ``{spelt(option.default)}``"
    choices = getattr(option.type, "choices", None) or {}
    meanings = [f"`{choice}`: {text}" for choice, text in choices.items() if text]
    return rst.definition(
        f"``{option.dest}`` ({type_of(option)}; {default})",
        # The sample file shows an example as if it were a default, and must say so.
        " ".join([option.help.removesuffix(" No default."), *meanings]),
    )


def section(name: str, options: Sequence[cfg.Opt]) -> Iterator[str]:
    library, borrowed = BORROWED.get(name, ("", []))
    theirs = [option.dest for option in borrowed]
    yield rst.heading(f"[{name}]", "-")
    yield rst.paragraph(SECTIONS[name])
    yield from (entry(option) for option in options if option.dest not in theirs)
    if theirs:
        yield rst.paragraph(
            f"The section takes these options of {library}, whose manual describes "
            f"them: {', '.join(f'`{dest}`' for dest in theirs)}."
        )


def page() -> Iterator[str]:
    sections = declared()
    if missing := sections.keys() - SECTIONS.keys():
        raise SystemExit(f"{__file__}: SECTIONS lacks {', '.join(sorted(missing))}")
    yield HEAD
    for name in SECTIONS:
        yield from section(name, sections[name])


if __name__ == "__main__":
    print("\n\n".join(page()))
