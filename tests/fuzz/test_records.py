"""Records that are damaged, inconsistent or too large."""

import ast
import io
import json
import struct
import tracemalloc
import zipfile
from functools import cache
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

import msgspec
import pytest
from conftest import ROOT
from fuzzing import CODE, damaged_bytes, edited, json_edits
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

import formal
from formal.emit.diff_text import diff_as_text
from formal.emit.explanation import explanation_as_text
from formal.emit.rows import as_mlir
from formal.errors import UsageError
from formal.records.record import LARGEST_DOCUMENT, LARGEST_FILE, SHIPPED, Record
from formal.records.schema import Columns

# With enums, with an integer, and with no model.
TF32, LDMATRIX, DERIVED = OPS = "nvvm.convert.float.to.tf32", "nvvm.ldmatrix", "nvvm.shfl.sync"
OBSERVED, DEFINITION = f"ops/{TF32}", ("dialects/nvvm", "ops", TF32)
OUTCOME = OBSERVED, "outcomes", 0
RECORDS = {1: ROOT / "tests/stored/format-1.record", 2: SHIPPED / "22.record"}


@cache
def documents(op, version=2):
    """What a record of that format holds of one op, with a few probes of each sort."""
    with zipfile.ZipFile(RECORDS[version]) as archive:
        names = ["manifest", "findings", "dialects/nvvm", "tables/nvvm", "examples/nvvm", f"ops/{op}"]
        found = {name: json.loads(archive.read(f"{name}.json")) for name in names + ["targets/nvvm"] * (version > 1)}
    observed, sorts = Record(RECORDS[version]).observations(op), {}
    for position, probe in enumerate(observed.probes):
        sort = probe.verdict, *map(bool, (probe.trace, probe.failure, probe.trials, probe.printed, probe.round_trip))
        sorts.setdefault(sort, []).append(position)
    kept = [position for alike in sorts.values() for position in alike[:3]]
    probes = tuple(observed.probes[position] for position in kept)
    if version == 1:
        found[f"ops/{op}"]["probes"] = [found[f"ops/{op}"]["probes"][position] for position in kept]
    else:
        found[f"ops/{op}"] = json.loads(msgspec.json.encode(Columns.of(replace(observed, probes=probes))))
    emitted = {probe.trace.instruction.partition(".p3")[0] for probe in probes if probe.trace}
    found["tables/nvvm"] = [entry for entry in found["tables/nvvm"] if entry[0] in emitted]
    found["dialects/nvvm"]["ops"] = {op: found["dialects/nvvm"]["ops"][op]}
    found["examples/nvvm"] = {op: [[1, "an error"]]}
    found["findings"] = [finding for finding in found["findings"] if finding["op"] == op]
    return found


def packed(contents, method=zipfile.ZIP_STORED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, document in contents.items():
            archive.writestr(zipfile.ZipInfo(f"{name}.json"), json.dumps(document), method)
    return buffer.getvalue()


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("records")

    def save(content, name="fuzzed.record"):
        (folder / name).write_bytes(content)
        return folder / name

    return save


def checked(op, llvm, whole):
    audit = formal.audit([op], llvm, known=False)
    ElementTree.fromstring(formal.render(audit.report, "junit"))
    json.loads(formal.render(audit.report, "sarif"))
    return formal.render(audit.report) + formal.render(audit.report, "markdown") + formal.as_html(audit)


def on_a_target(op, llvm, whole):
    return formal.render(formal.check([op], llvm, target="sm_90a"))


def as_reference(op, llvm, whole):
    return formal.render(formal.check([op], formal.Selection(record=whole), against=llvm.record))


def compared(op, llvm, whole):
    return diff_as_text(formal.diff(whole, llvm.record)) + diff_as_text(formal.diff(llvm.record, whole))


def explained(op, llvm, whole):
    rows = formal.enumerate_legal(op, llvm)
    return explanation_as_text(formal.explain(op, {}, llvm), False) + next(as_mlir(rows), "")


def as_tests(op, llvm, whole):
    with TemporaryDirectory() as folder:
        names = formal.gen_tests(f"{folder}/suite", [op], llvm).files
    assert not any(name.startswith(("/", "..")) for name in names)
    return " ".join(names)


def drafted(op, llvm, whole):
    """A draft is Python that the user will run, so it must hold declarations and nothing else."""
    text = formal.draft(op, llvm)
    docstring, imports, model = ast.parse(text).body
    assert (type(docstring), type(imports)) == (ast.Expr, ast.ImportFrom)
    assert all(isinstance(statement, ast.Assign) for statement in model.body[1:])
    return text


USES = [(op, use) for op in (TF32, LDMATRIX) for use in (checked, on_a_target, compared, explained, as_tests, drafted)]
USES += [(DERIVED, use) for use in (checked, on_a_target, compared, drafted)]
USES += [(op, as_reference) for op in OPS]


@pytest.mark.parametrize(("op", "use"), USES)
def test_the_record_that_is_fuzzed_is_of_use_as_it_is(saved, op, use):
    whole = saved(packed(documents(op)))
    assert use(op, formal.Selection(record=whole), whole)


@cache
def edits(op, version):
    return json_edits(documents(op, version))


@given(st.sampled_from([*((op, 2) for op in OPS), (TF32, 1), (DERIVED, 1)]), st.data())
def test_a_record_with_any_value_changed_gives_each_command_a_result_or_an_error(saved, sample, data):
    op, contents, edit = sample[0], documents(*sample), data.draw(edits(*sample))
    whole, changed = saved(packed(contents), "whole.record"), saved(packed(edited(contents, *edit)))
    for use in (use for name, use in USES if name == op):
        try:
            assert "\x1b" not in use(op, formal.Selection(record=changed), whole)
        except formal.FormalError as error:
            assert str(error)


def facts_of(path):
    record = Record(path)
    return record.version, record.dialect("nvvm"), record.observations(TF32), record.findings


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_LZMA])
@given(data=st.data())
def test_a_record_with_damaged_bytes_holds_the_same_facts_or_is_refused(saved, method, data):
    whole = packed_once(method)
    try:
        facts = facts_of(saved(data.draw(damaged_bytes(whole))))
    except UsageError as error:
        assert "fuzzed.record" in str(error)
    else:
        assert facts == facts_of(saved(whole))


@cache
def packed_once(method):
    return packed(documents(TF32), method)


@pytest.mark.parametrize(
    ("path", "values", "says"),
    [
        (("manifest", "format"), [0], "no format 0"),
        (("manifest", "llvm"), ["9" * 5000 + ".1"], "of an LLVM '999"),
        (("tables/nvvm",), [], "lacks tables/nvvm.json"),
        ((OBSERVED, "values", 0), [], "columns do not fit"),
        ((OBSERVED, "columns", 0), [], "zip"),
        ((OBSERVED, "columns", 0, 0), [], "zip"),
        ((OBSERVED, "columns", 0, 0), [-1], "columns do not fit"),
        ((OBSERVED, "columns", 0, 0), [99], "out of range"),
        ((OBSERVED, "outcome", 0), [99], "out of range"),
        ((OBSERVED, "values", 2, 0), [7], "'relu' are of several types"),
        ((OBSERVED, "values", 0), [["rn"] * 9], "two probes of one configuration"),
        ((*OUTCOME, 1), ["perhaps"], "perhaps"),
        (OUTCOME, [[[], "rejected"]], "does not fit its diagnostic"),
        (OUTCOME, [[[], "rejected", ["legal-rejected", "", "", "verify"], {"command": ""}]], "not accepted"),
        (OUTCOME, [[[], "accepted", None, {"command": "a\nb"}]], "not one line"),
        (OUTCOME, [[[], "accepted", None, None, [], [[["a gpu"], "minimum"]]]], "'a gpu' is no target"),
        (OUTCOME, [[[], "accepted", None, None, [], [], None, ["a.b", []]]], "'a.b' is no "),
        ((OBSERVED, "fields", 0), ["sat"], "names a field twice"),
        ((OBSERVED, "probed"), [-1], "counts do not fit"),
        (("targets/nvvm", 0, 0), [CODE], "is no target"),
        (("findings", 0, "id"), ["\x1b[2J"], "is no id"),
        ((*DEFINITION, "nestde"), [True], "unknown field `nestde`"),
        ((*DEFINITION, "name"), ["nvvm.other"], "is called 'nvvm.other'"),
        ((*DEFINITION, "attributes", 0, "name"), [CODE], "no name of an argument"),
        ((*DEFINITION, "attributes", 0, "syntax"), ["{0.__class__}"], "no syntax"),
        ((*DEFINITION, "attributes", 0, "syntax"), ["{:99999999999}"], "no syntax"),
        ((*DEFINITION, "attributes", 0, "bits"), [10**18], "bits wide"),
        ((*DEFINITION, "attributes", 0, "default"), ["upwards"], "default that it cannot take"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_inconsistent_record_is_refused_with_the_cause(saved, path, values, says):
    record = saved(packed(edited(documents(TF32), path, values)))
    with pytest.raises(UsageError, match=f"fuzzed.record.*{says}"):
        formal.check([TF32], formal.Selection(record=record), target="sm_90", against=record)


def test_a_damaged_record_exits_2_wherever_it_is_given(saved, cli):
    path = saved(packed_once(zipfile.ZIP_LZMA)[:-40])
    for command in ("check", TF32, "--record"), ("check", TF32, "--record", 22, "--against"), ("diff", 22):
        done = cli(*command, path)
        assert (done.returncode, done.stdout) == (2, "")
        assert "fuzzed.record is not a whole record" in done.stderr


def with_declared_size(archive, size):
    """Of the last document."""
    at = archive.rindex(b"PK\x01\x02") + 24
    return archive[:at] + struct.pack("<I", size) + archive[at + 4 :]


def test_a_record_past_the_limits_is_refused(saved):
    with pytest.raises(UsageError, match="limit of 256 MB a document"):
        Record(saved(with_declared_size(packed_once(zipfile.ZIP_LZMA), LARGEST_DOCUMENT + 1)))
    with (path := saved(b"")).open("wb") as sparse:
        sparse.truncate(LARGEST_FILE + 1)
    with pytest.raises(UsageError, match="limit of 256 MB"):
        Record(path)


def test_deep_nesting_is_refused(saved):
    with zipfile.ZipFile(path := saved(b""), "w") as archive:
        archive.writestr("manifest.json", '{"format": 1, "llvm": "22.1", "more": ' + "[" * 1_000_000)
    with pytest.raises(UsageError, match="not a whole record"):
        Record(path)


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_LZMA, zipfile.ZIP_BZIP2])
def test_a_document_that_is_larger_than_it_says_is_not_unpacked(saved, method):
    size = 96 << 20
    path = saved(with_declared_size(packed({"manifest": " " * size}, method), 1 << 20))
    tracemalloc.start()
    try:
        with pytest.raises(UsageError, match="not a whole record"):
            Record(path)
        assert tracemalloc.get_traced_memory()[1] < size
    finally:
        tracemalloc.stop()
