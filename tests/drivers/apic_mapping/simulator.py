"""A small APIC on loopback. It shares no code or tables with the driver."""

import copy
import http.server
import json
import random
import re
import threading
import urllib.parse
import uuid

import fixtures

# class, relative name, parents, further attributes
_MODEL = """
fvTenant tn-{name} polUni
fvCtx ctx-{name} fvTenant pcEnfPref=enforced
vzAny any fvCtx
vzRsAnyToCons rsanyToCons-{tnVzBrCPName} vzAny
fvBD BD-{name} fvTenant unicastRoute=yes arpFlood=no unkMacUcastAct=proxy
fvRsCtx rsctx fvBD tnFvCtxName=
fvRsBDToOut rsBDToOut-{tnL3extOutName} fvBD
fvSubnet subnet-[{ip}] fvBD scope=private
fvAp ap-{name} fvTenant
fvAEPg epg-{name} fvAp pcEnfPref=unenforced prefGrMemb=exclude
fvRsBd rsbd fvAEPg tnFvBDName=
fvRsDomAtt rsdomAtt-[{tDn}] fvAEPg
fvRsPathAtt rspathAtt-[{tDn}] fvAEPg encap=
fvRsProv rsprov-{tnVzBrCPName} fvAEPg,l3extInstP
fvRsCons rscons-{tnVzBrCPName} fvAEPg,l3extInstP
fvRsIntraEpg rsintraEpg-{tnVzBrCPName} fvAEPg
fvRsSecInherited rssecInherited-[{tDn}] fvAEPg
vzProvLbl provlbl-{name} fvAEPg,fvRsProv
vzFilter flt-{name} fvTenant
vzEntry e-{name} vzFilter etherT=unspecified prot=0 dFromPort=0 dToPort=0
+ sFromPort=0 sToPort=0 tcpRules= icmpv4T=unspecified stateful=no
vzBrCP brc-{name} fvTenant scope=context
vzSubj subj-{name} vzBrCP revFltPorts=yes
vzRsSubjFiltAtt rssubjFiltAtt-{tnVzFilterName} vzSubj action=permit
vzInTerm intmnl vzSubj
vzOutTerm outtmnl vzSubj
vzRsFiltAtt rsfiltAtt-{tnVzFilterName} vzInTerm,vzOutTerm action=permit
l3extOut out-{name} fvTenant
l3extRsEctx rsectx l3extOut tnFvCtxName=
l3extRsL3DomAtt rsl3DomAtt l3extOut tDn=
l3extLNodeP lnodep-{name} l3extOut
l3extRsNodeL3OutAtt rsnodeL3OutAtt-[{tDn}] l3extLNodeP rtrId= rtrIdLoopBack=yes
ipRouteP rt-[{ip}] l3extRsNodeL3OutAtt pref=1
ipNexthopP nh-[{nhAddr}] ipRouteP
l3extLIfP lifp-{name} l3extLNodeP
l3extRsPathL3OutAtt rspathL3OutAtt-[{tDn}] l3extLIfP addr= ifInstT= encap=unknown
l3extIp addr-[{addr}] l3extRsPathL3OutAtt
l3extInstP instP-{name} l3extOut prefGrMemb=exclude
l3extSubnet extsubnet-[{ip}] l3extInstP scope=import-security
"""
CLASSES = {
    name: (rn, parents.split(","), dict(setting.split("=") for setting in more))
    for name, rn, parents, *more in map(
        str.split, _MODEL.replace("\n+", "").strip().splitlines()
    )
}
_BORN_WITH = {"fvBD": "fvRsCtx", "fvAEPg": "fvRsBd", "l3extOut": "l3extRsEctx"}
_PATTERNS = {
    "name": r"[a-zA-Z0-9_.-]{1,63}",
    "nameAlias": r"[a-zA-Z0-9_.-]{0,63}",
    "annotation": r"[a-zA-Z0-9_.:-]{0,128}",
}
_PORT_NAMES = {
    "0": "unspecified",
    "22": "ssh",
    "53": "dns",
    "80": "http",
    "443": "https",
}
_PROTOCOL_NAMES = {
    "0": "unspecified",
    "1": "icmp",
    "6": "tcp",
    "17": "udp",
    "58": "icmpv6",
}
_RELATIONS = {
    "tnFvCtxName": "ctx",
    "tnFvBDName": "BD",
    "tnVzBrCPName": "brc",
    "tnVzFilterName": "flt",
    "tnL3extOutName": "out",
}


class Refusal(Exception):
    def __init__(self, code, text, status=400):
        self.answer = (
            status,
            [{"error": {"attributes": {"code": str(code), "text": text}}}],
        )


def _merge(tree, parent, body):
    ((name, content),) = body.items()
    if name not in CLASSES:
        raise Refusal(122, f"unknown class {name}")
    if next(iter(content), None) != "attributes":
        raise Refusal(400, "attributes must come first")
    rn, parents, defaults = CLASSES[name]
    given = dict(content["attributes"])
    status = given.pop("status", None)
    if parent not in tree or tree[parent][0] not in parents:
        raise Refusal(102, f"no parent for {name} at {parent}")
    for key, value in given.items():
        if key not in (*defaults, *_PATTERNS, "descr") and f"{{{key}}}" not in rn:
            raise Refusal(400, f"unknown attribute {key}")
        if not (
            isinstance(value, str) and re.fullmatch(_PATTERNS.get(key, ".*"), value)
        ):
            raise Refusal(801, f"{key} fails its pattern")
    try:
        dn = f"{parent}/{rn.format_map(given)}"
    except KeyError:
        raise Refusal(104, f"{name} is not named") from None
    if status == "deleted":
        if name in _BORN_WITH.values() or dn == "uni/tn-common":
            raise Refusal(107, f"cannot delete {dn}")
        for doomed in [other for other in tree if f"{other}/".startswith(f"{dn}/")]:
            del tree[doomed]
        return dn
    if dn not in tree:
        tree[dn] = name, defaults | {"annotation": ""}
        if name in _BORN_WITH:
            _merge(tree, dn, {_BORN_WITH[name]: {"attributes": {}}})
    attributes = tree[dn][1]
    attributes.update(given)
    if (
        name == "vzEntry"
        and attributes["prot"] != "0"
        and not attributes["etherT"].startswith("ip")
    ):
        raise Refusal(105, "a protocol needs an IP etherT")
    for child in content.get("children", ()):
        _merge(tree, dn, child)
    return dn


def _check_router_ids(tree):
    router_ids = {}
    for dn, (name, attributes) in tree.items():
        if name == "l3extRsNodeL3OutAtt":
            vrf = tree[dn.partition("/lnodep-")[0] + "/rsectx"][1]["tnFvCtxName"]
            wanted = attributes["rtrId"]
            if router_ids.setdefault((vrf, attributes["tDn"]), wanted) != wanted:
                raise Refusal(100, "Validation failed: a node has two router ids")


def _check_prefixes(tree):
    seen = set()
    for dn, (name, attributes) in tree.items():
        if name == "l3extSubnet" and "security" in attributes["scope"]:
            vrf = tree[dn.partition("/instP-")[0] + "/rsectx"][1]["tnFvCtxName"]
            if (vrf, attributes["ip"]) in seen:
                raise Refusal(100, "Validation failed: a prefix is in two EPGs")
            seen.add((vrf, attributes["ip"]))


def _shown(dn, name, attributes):
    def named(key, value):
        return (
            _PROTOCOL_NAMES
            if key == "prot"
            else _PORT_NAMES
            if key.endswith("Port")
            else {}
        ).get(value, value)

    return {
        name: {
            "attributes": {key: named(key, value) for key, value in attributes.items()}
            | {"dn": dn}
        }
    }


class Apic(fixtures.Fixture):
    """``fault`` may name what goes wrong with the next request.

    It may also give an event to wait for, or a ``Refusal`` of writes. ``absent``
    has the domains and ports that the fabric lacks.
    """

    PASSWORD = "s3cret-word"

    def __init__(self, tls=None):
        super().__init__()
        self.tree = {
            "uni": ("polUni", {}),
            "uni/tn-common": ("fvTenant", {"name": "common", "annotation": ""}),
        }
        self.tokens, self.requests, self.posts = set(), [], []
        self.token_seconds = 600
        self.fault = lambda: None
        self.absent = set()
        self._random = random.Random(0)
        self._tls, self._lock = tls, threading.Lock()

    def _setUp(self):
        server = http.server.ThreadingHTTPServer(
            ("127.0.0.1", 0), type("Handler", (_Handler,), {"apic": self})
        )
        if self._tls:
            server.socket = self._tls.wrap_socket(server.socket, server_side=True)
        self.url = (
            f"{'https' if self._tls else 'http'}://127.0.0.1:{server.server_port}"
        )
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)

    def post(self, dn, body):
        tree = copy.deepcopy(self.tree)
        if _merge(tree, dn.rpartition("/")[0], body) != dn:
            raise Refusal(104, "the body is not the URL's object")
        _check_router_ids(tree)
        _check_prefixes(tree)
        self.tree = tree

    def add(self, parent, apic_class, **attributes):
        """Make an object as somebody else would, and return its dn."""
        return _merge(self.tree, parent, {apic_class: {"attributes": attributes}})

    def faults(self):
        """A missing domain's is on the relation, and a missing port's on the leaf."""
        found = {}
        for dn, (name, attributes) in self.tree.items():
            if attributes.get("tDn") not in self.absent:
                continue
            code, holder = "F0956", dn
            if name == "l3extRsPathL3OutAtt":
                out = dn.partition("/lnodep-")[0]
                code, holder = "F0467", f"topology/pod-1/node-101/rtd-[{out}]/nwissues"
            about = {"code": code, "severity": "minor", "lc": "raised"}
            about["descr"] = f"there is no {attributes['tDn']}"
            found[f"{holder}/fault-{code}"] = "faultInst", about
        return found

    def find(self, name):
        return {
            dn: attributes
            for dn, (found, attributes) in self.tree.items()
            if found == name
        }

    def missing_targets(self):
        return [
            dn
            for dn, (_, attributes) in self.tree.items()
            for key, prefix in _RELATIONS.items()
            if key in attributes
            and not any(
                f"uni/{tenant}/{prefix}-{attributes[key]}" in self.tree
                for tenant in (dn.split("/")[1], "tn-common")
            )
        ]

    def _new_token(self):
        self.tokens.add(token := uuid.uuid4().hex)
        return [
            {
                "aaaLogin": {
                    "attributes": {
                        "token": token,
                        "refreshTimeoutSeconds": str(self.token_seconds),
                    }
                }
            }
        ]

    def answer(self, path, query, cookie, raw):
        """The whole result, before paging."""
        self.requests.append(path)
        if path == "aaaLogin":
            if json.loads(raw)["aaaUser"]["attributes"] != {
                "name": "admin",
                "pwd": self.PASSWORD,
            }:
                raise Refusal(401, "Username or password is incorrect", 401)
            return self._new_token()
        if cookie.removeprefix("APIC-cookie=") not in self.tokens:
            raise Refusal(403, "Token was invalid (Error: Token timeout)", 403)
        if path == "aaaRefresh":
            return self._new_token()
        kind, _, name = path.partition("/")
        if raw:
            if len(raw) > 1_000_000:
                raise Refusal(400, "the body is too large")
            self.post(name, json.loads(raw))
            self.posts.append(raw.decode())
            return []
        return self._query(kind, name, query)

    def _query(self, kind, name, query):
        tree = self.faults() if name == "faultInst" else self.tree
        below = f"{name}/" if query.get("query-target") == "subtree" else "\0"
        found = [
            dn
            for dn, (its, _) in sorted(tree.items())
            if (its == name if kind == "class" else dn == name or dn.startswith(below))
        ]
        if classes := query.get("target-subtree-class"):
            found = [dn for dn in found if tree[dn][0] in classes.split(",")]
        condition = query.get("query-target-filter", "")
        for key, value in re.findall(r'eq\(\w+\.(\w+),"(.*?)"\)', condition):
            found = [dn for dn in found if tree[dn][1].get(key) == value]
        for pattern in re.findall(r'wcard\(\w+\.dn,"(.*?)"\)', condition):
            found = [dn for dn in found if re.search(pattern, dn)]
        # An order holds only among objects of the class that it names.
        if any(f"{tree[dn][0]}.dn" != query.get("order-by") for dn in found):
            self._random.shuffle(found)
        return [_shown(dn, *tree[dn]) for dn in found]


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        url = urllib.parse.urlsplit(self.path)
        query = dict(urllib.parse.parse_qsl(url.query))
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with self.apic._lock:
            fault = self.apic.fault()
        if isinstance(fault, threading.Event):
            fault.wait()
        with self.apic._lock:
            if fault == "expire":
                self.apic.tokens.clear()
            elif isinstance(fault, int):
                return self._send(fault, b"<html>nginx</html>")
            try:
                if isinstance(fault, Refusal) and raw and "/mo/" in url.path:
                    raise fault
                path = (
                    urllib.parse.unquote(url.path)
                    .removeprefix("/api/")
                    .removesuffix(".json")
                )
                status, found = (
                    200,
                    self.apic.answer(path, query, self.headers.get("Cookie", ""), raw),
                )
            except Refusal as refusal:
                (status, found), query = refusal.answer, {}
        if fault == "lose the answer":
            return None
        size = int(query.get("page-size", len(found)))
        page = found[int(query.get("page", 0)) * size :][:size]
        if fault == "busy" and not raw:
            page = []
        return self._send(
            status, json.dumps({"totalCount": str(len(found)), "imdata": page}).encode()
        )

    do_POST = do_GET

    def _send(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
