"""For each family of NVVM ops, the PTX that a configuration asks for, legal or not.

It is written from the ISA's syntax and uses nothing of a model's map. None stands for what PTX cannot express.
"""

import re

REGISTERS = ".reg .pred p; .reg .b16 h; .reg .b32 r; .reg .f32 f; .reg .b64 l; .reg .b128 q;"
SPACES = {
    "!llvm.ptr": "",
    "!llvm.ptr<1>": "global",
    "!llvm.ptr<3>": "shared::cta",
    "!llvm.ptr<4>": "const",
    "!llvm.ptr<5>": "local",
    "!llvm.ptr<7>": "shared::cluster",
}
REGISTER_OF = {"i1": "p", "i32": "r", "f32": "f", "i64": "l", "!llvm.struct<(i32, i1)>": "r|p"}
MBARRIER = "mbarrier::complete_tx::bytes"
FORMS = {}


def form(pattern):
    return lambda write: FORMS.setdefault(pattern, write)


def ptx(*qualifiers, operands=()):
    return f"{'.'.join(filter(None, qualifiers))} {', '.join(filter(None, operands))};"


def vector(count, register="r"):
    return count and "{" + ",".join(register * count) + "}"


def given(c, name, text):
    return text if c.get(name) else ""


def immediate(c, name):
    """An operand that has to be a constant."""
    return c.get(name, True) and str("l" if c[f"{name}.value"] is None else c[f"{name}.value"])


def cta_group(group):
    return group and f"cta_group::{group[-1]}"


@form(r"cp\.async\.bulk\.tensor\..*")
def tensor(op, c):
    count, mode = c["coordinates.count"], c["mode"]
    if not count or c.get("tmaDescriptor", "!llvm.ptr") != "!llvm.ptr":
        return None
    rank, box = "2d" if mode.endswith("4") else f"{count}d", f"[l, {vector(count)}]"
    hint, policy = given(c, "l2CacheHint", "L2::cache_hint"), given(c, "l2CacheHint", "l")
    if "im2colOffsets.count" not in c:
        start = f"cp.{'reduce.' * ('redKind' in c)}async.bulk.tensor"
        mode = mode.replace("_", "::").replace("im2col", "im2col_no_offs")
        qualifiers = rank, "global.shared::cta", c.get("redKind"), mode, "bulk_group", hint
        return ptx(start, *qualifiers, operands=(box, "[r]", policy))
    mode, offsets = mode.replace("_", "::"), vector(c["im2colOffsets.count"], "h")
    if op.endswith("prefetch"):
        return ptx("cp.async.bulk.prefetch.tensor", rank, "L2.global", mode, hint, operands=(box, offsets, policy))
    if c["isCTAOnly"] and c["dstMem"] != "!llvm.ptr<3>":
        return None
    qualifiers = mode, MBARRIER, given(c, "multicastMask", "multicast::cluster"), cta_group(c["group"]), hint
    operands = "[r]", box, "[r]", offsets, given(c, "multicastMask", "h"), policy
    return ptx(
        "cp.async.bulk.tensor",
        rank,
        "shared::cta" if c["isCTAOnly"] else "shared::cluster",
        "global",
        *qualifiers,
        operands=operands,
    )


@form(r"cp\.async\.bulk\.(shared|global|prefetch).*")
def bulk(op, c):
    hint, policy = given(c, "l2CacheHint", "L2::cache_hint"), given(c, "l2CacheHint", "l")
    if op.endswith("prefetch"):
        return ptx("cp.async.bulk.prefetch.L2.global", hint, operands=("[l]", "r", policy))
    if "byteMask" in c:
        operands = "[l]", "[r]", "r", policy, given(c, "byteMask", "h")
        return ptx(
            "cp.async.bulk.global.shared::cta.bulk_group", hint, given(c, "byteMask", "cp_mask"), operands=operands
        )
    if op.endswith("cta"):
        return ptx("cp.async.bulk.shared::cluster.shared::cta", MBARRIER, operands=("[r]", "[r]", "r", "[r]"))
    qualifiers = SPACES[c["dstMem"]], "global", MBARRIER, given(c, "multicastMask", "multicast::cluster"), hint
    return ptx(
        "cp.async.bulk", *qualifiers, operands=("[r]", "[l]", "r", "[r]", given(c, "multicastMask", "h"), policy)
    )


@form(r"cp\.async\.shared\.global")
def copy(op, c):
    return ptx(
        "cp.async", c["modifier"], "shared.global", operands=("[r]", "[l]", str(c["size"]), given(c, "cpSize", "r"))
    )


@form(r".*wait.group.*")
def wait(op, c):
    start = "wgmma.wait_group.sync.aligned" if "wgmma" in op else re.sub("wait.group", "wait_group", op)
    return ptx(start, given(c, "read", "read"), operands=[str(c.get("n", c.get("group")))])


@form(r"(cp\.async\.)?mbarrier\..*")
def mbarrier(op, c):
    action = op.replace("nocomplete", "noComplete").replace("test.wait", "test_wait")
    default = "acquire" if "wait" in op else "release" if "arrive" in op else "relaxed"
    is_plain = c.get("scope", "cta") == "cta" and not c.get("relaxed")
    order = () if is_plain else ("relaxed" if c.get("relaxed") else default, c["scope"])
    space = SPACES[c["addr"]].removesuffix("::cta")
    address = "[r]" if space else "[l]"
    if "wait" in op:
        state = REGISTER_OF[c.get("stateOrPhase", "i32")]
        action += ".parity" * (state == "r" and "parity" not in op)
        operands = "p", address, state, "r" * bool(c.get("ticks", op.endswith("parity")))
    elif op.startswith("mbarrier.arrive"):
        result = "_" if c.get("res", "i64") is None and "cluster" in space else "l"
        operands = result, address, "r" * bool(c.get("count", True))
    else:
        operands = address, "r" * ("init" in op or "_tx" in op)
    return ptx(action, given(c, "noinc", "noinc"), *order, space, "b64", operands=operands)


@form(r"fence\.(proxy|sync).*|memory\.barrier")
def fence(op, c):
    if op == "memory.barrier":
        return "fence.sc.cluster;" if c["scope"] == "cluster" else ptx("membar", c["scope"].replace("gpu", "gl"))
    if op == "fence.proxy":
        return ptx(op, "::".join(filter(None, [c["kind"], c["space"]])))
    proxies = f"proxy.{c['toProxy']}::{c['fromProxy']}" if "toProxy" in c else ""
    if "order" in c:
        space = "cluster" if c["order"] == "acquire" else "cta"
        return ptx("fence", proxies, c["order"], f"sync_restrict::shared::{space}.cluster")
    operands = ("[l]", immediate(c, "size")) if op.endswith("acquire") else ()
    return ptx("fence", proxies, op.rpartition(".")[2], c["scope"], operands=operands)


@form(r"barrier.*|cluster\..*")
def barrier(op, c):
    if op.startswith("cluster"):
        return ptx("barrier", op, given(c, "aligned", "aligned"))
    if op != "barrier":
        return "bar.sync 0;" if op == "barrier0" else "bar.arrive r, r;"
    reduction = c["reductionOp"]
    result = "p" if reduction in ("and", "or") else "r" * bool(reduction or c["res"])
    action = f"red.{reduction}.{'u32' if reduction == 'popc' else 'pred'}" if reduction else "sync"
    if not reduction and result and not c["numberOfThreads"]:
        # The result would pass for the barrier's number.
        return None
    return ptx(
        "bar", action, operands=(result, "r", given(c, "numberOfThreads", "r"), given(c, "reductionPredicate", "p"))
    )


@form(r"(shfl|vote|match|redux|elect)\.sync")
def warp(op, c):
    result = REGISTER_OF.get(c.get("res"))
    if op == "elect.sync":
        return "elect.sync r|p, r;"
    if op == "shfl.sync":
        # Its registers have no type.
        fits = c["res"] == (f"!llvm.struct<({c['val']}, i1)>" if c["return_value_and_is_valid"] else c["val"])
        return (
            ptx(op, c["kind"], "b32", operands=("r" + "|p" * c["return_value_and_is_valid"], *"rrrr")) if fits else None
        )
    if op == "vote.sync":
        return ptx(op, c["kind"], "b32" if c["kind"] == "ballot" else "pred", operands=(result, "p", "r"))
    if op == "match.sync":
        return result and ptx(
            "match", c["kind"], f"sync.b{c['val'][1:]}", operands=(result, REGISTER_OF[c["val"]], "r")
        )
    kind, is_float = c["kind"], c["val"] == "f32"
    if c["res"] != c["val"] or (kind.endswith(("min", "max")) and is_float != (kind[0] == "f")):
        return None
    type_ = "f32" if is_float else "u32" if kind[0] == "u" else "s32" if kind in ("add", "min", "max") else "b32"
    return ptx(
        op, kind.lstrip("fu"), given(c, "abs", "abs"), given(c, "nan", "NaN"), type_, operands=(result, result, "r")
    )


@form(r"prmt|dot\..*")
def bytes_(op, c):
    if op == "prmt":
        # The instruction always has a second register, which only some modes read.
        reads_both = c["mode"] in ("default", "f4e", "b4e")
        return (
            ptx("prmt.b32", c["mode"].replace("default", ""), operands="rrrr") if reads_both == bool(c["hi"]) else None
        )
    half = ("hi" if c["b_hi"] else "lo") if "b_hi" in c else ""
    return ptx("dp2a" if half else "dp4a", half, f"{c['a_type'][0]}32.{c['b_type'][0]}32", operands="rrrr")


@form(r"prefetch|mapa|st\.bulk")
def memory(op, c):
    if op == "st.bulk":
        return ptx(op, SPACES[c["addr"]], operands=("[l]", "l", str(c["initVal"])))
    if op == "mapa":
        is_shared = c["a"] != "!llvm.ptr"
        return (
            ptx(op, "shared::cluster" * is_shared, "u64", operands="llr")
            if is_shared == (c["res"] != "!llvm.ptr")
            else None
        )
    if c["evictPriority"] and not c["cacheLevel"]:
        return None
    level = "::".join(filter(None, [c["cacheLevel"], c["evictPriority"]]))
    spaces = SPACES[c["addr"]], given(c, "in_param_space", "param")
    return ptx(
        "prefetchu" if c["uniform"] else op, *spaces, level, given(c, "tensormap", "tensormap"), operands=["[l]"]
    )


@form(r"tcgen05\.(ld|st)")
def access(op, c):
    shape, data = c["shape"].removeprefix("shape_"), c.get("res") or c["val"]
    count = int(re.sub(r"\D", "", data.partition("x")[0])) if "x" in data else 1
    repetitions = max(count // {"16x128b": 2, "16x256b": 4}.get(shape, 1), 1)
    packing = given(c, "pack", "pack::16b") or given(c, "unpack", "unpack::16b")
    address = "[r]", immediate(c, "offset")
    operands = (vector(count), *address) if op.endswith("ld") else (*address, vector(count))
    return ptx(op, "sync.aligned", shape, f"x{repetitions}", packing, "b32", operands=operands)


@form(r"tcgen05\.mma(\..*)?")
def multiply(op, c):
    matrices = "[r]", "[r]" if "ptr" in c["matrixA"] else "l", "l", "[r]" * (".sp" in op), "r"
    collector = f"collector::{c.get('collectorBBuffer', 'a')}::{c['collectorOp']}"
    start = op.removesuffix(".block_scale"), cta_group(c.get("ctaGroup", "1")), f"kind::{c['kind']}"
    if "blockScale" in c:
        block = c["blockScale"].replace("default", "")
        return ptx(*start, "block_scale", block, collector, operands=(*matrices, "[r]", "[r]", "p"))
    if "zeroColMask" in c:
        return ptx(*start, collector, operands=(*matrices, "p", given(c, "zeroColMask", "l")))
    lanes = c["disableOutputLane"] and vector(int(c["disableOutputLane"][7]))
    return ptx(
        *start, given(c, "aShift", "ashift"), collector, operands=(*matrices, lanes, "p", immediate(c, "scaleInputD"))
    )


@form(r"tcgen05\.(?!mma).*")
def tensor_memory(op, c):
    group, space = cta_group(c.get("group")), SPACES.get(c.get("addr", "!llvm.ptr"), "nowhere")
    match op.removeprefix("tcgen05."):
        case "alloc":
            return ptx(op, group, "sync.aligned", space, "b32", operands=("[l]", "r"))
        case "commit":
            qualifiers = space.replace("cta", "cluster"), given(c, "multicastMask", "multicast::cluster")
            return ptx(
                op, group, "mbarrier::arrive::one", *qualifiers, "b64", operands=("[l]", given(c, "multicastMask", "h"))
            )
        case "cp":
            multicast = c["multicast"].replace("none", "").replace("_", "::", 1)
            formats = c["srcFormat"] and f"b8x16.{c['srcFormat']}"
            return ptx(op, group, c["shape"].removeprefix("shape_"), multicast, formats, operands=("[r]", "l"))
        case "dealloc":
            return ptx(op, group, "sync.aligned.b32", operands="rr")
        case "shift":
            return ptx(op, group, "down", operands=["[r]"])
        case "wait":
            return ptx(f"{op}::{'ld' if c['kind'] == 'load' else 'st'}.sync.aligned")
        case "fence":
            return ptx(f"{op}::{c['kind']}_thread_sync")
    return ptx(op, group, "sync.aligned")


@form(r"griddepcontrol|clusterlaunchcontrol\..*|setmaxregister|pmevent")
def control(op, c):
    if op == "griddepcontrol":
        return ptx(op, c["kind"])
    if op == "setmaxregister":
        return ptx("setmaxnreg", c["action"][:3], "sync.aligned.u32", operands=[str(c["regCount"])])
    if op == "pmevent":
        mask = c["maskedEventId"]
        operands = [str(number) for number in (c["eventId"], mask and mask & 0xFFFF) if number is not None]
        return ptx(op, "mask" * (mask is not None), operands=operands)
    if "multicast" in c:
        qualifiers = "shared::cta", MBARRIER, given(c, "multicast", "multicast::cluster::all"), "b128"
        return ptx("clusterlaunchcontrol.try_cancel.async", *qualifiers, operands=("[r]", "[r]"))
    query = "is_canceled.pred" if c["query_type"] == "is_canceled" else f"get_first_ctaid::{c['query_type'][-1]}.b32"
    return ptx("clusterlaunchcontrol.query_cancel", query, "b128", operands=(REGISTER_OF[c["res"]], "q"))


@form(r"read\.ptx\.sreg\..*")
def special_register(op, c):
    name = re.sub(r"\.(?![xyz]$)", "_", op.removeprefix("read.ptx.sreg."))
    is_wide = name in ("clock64", "globaltimer")
    if c["res"] != ("i64" if is_wide else "i32") or c.get("range.type"):
        return None
    return ptx(
        "mov",
        "u64" if is_wide else "u32",
        operands=("l" if is_wide else "r", f"%{name}".replace("%warpsize", "WARP_SZ")),
    )


PLAIN = {
    "exit": "exit;",
    "breakpoint": "brkpt;",
    "nanosleep": "nanosleep.u32 r;",
    "rcp.approx.ftz.f": "rcp.approx.ftz.f32 f, f;",
    "bar.warp.sync": "bar.warp.sync r;",
    "fence.sc.cluster": "fence.sc.cluster;",
    "fence.mbarrier.init": "fence.mbarrier_init.release.cluster;",
    "cp.async.commit.group": "cp.async.commit_group;",
    "cp.async.bulk.commit.group": "cp.async.bulk.commit_group;",
    "wgmma.fence.aligned": "wgmma.fence.sync.aligned;",
    "wgmma.commit.group.sync.aligned": "wgmma.commit_group.sync.aligned;",
}
FORMS["|".join(map(re.escape, PLAIN))] = lambda op, c: PLAIN[op]
