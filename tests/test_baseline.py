"""`--baseline` and `--update-baseline`."""

import errno
import os
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

import formal
from formal.files import LONGEST_TEXT
from formal.results.finding import Finding
from formal.triage.baseline import Baseline, read_baseline

OP = "nvvm.convert.float.to.tf32"
# LLVM 21 cannot select rna with satfinite, and 22 can.
FIXED_IN_22 = f"{OP}/cannot-select/Cannot-select-intrinsic"
CLEAN = f"""\
version = 1

[[finding]]
id = "{FIXED_IN_22}"
kind = "cannot-select"
where = "rnd == rna and sat == satfinite"
reason = "We never saturate — for now."
"""


def check(path, release=21, op=OP, **options):
    return formal.check([op], formal.Selection(record=release), known=False, baseline=path, **options)


def the_finding(report):
    (finding,) = (finding for finding in report.findings if finding.id == FIXED_IN_22)
    return finding


@pytest.fixture
def path(tmp_path):
    file = tmp_path / "baseline.toml"
    file.write_text(CLEAN, encoding="utf-8")
    return file


def test_adopting_a_baseline_turns_a_red_run_green(cli, tmp_path):
    command = "check", OP, "--record", 21, "--no-known"
    assert cli(*command).returncode == 1
    assert cli(*command, "--baseline", "b.toml", "--update-baseline", cwd=tmp_path).returncode == 0
    done = cli(*command, "--baseline", "b.toml", cwd=tmp_path)
    assert done.returncode == 0
    assert "(in the baseline)" in done.stdout
    assert cli(*command, "--baseline", "b.toml", "--strict", cwd=tmp_path).returncode == 1


def test_an_updated_baseline_is_sorted_covers_everything_and_is_stable(tmp_path):
    path = tmp_path / "new.toml"
    check(path, 22, "nvvm.mma.sync", update_baseline=True)
    written = path.read_bytes()
    ids = [table["id"] for table in tomllib.loads(written.decode())["finding"]]
    assert len(ids) > 5
    assert ids == sorted(ids)
    report = check(path, 22, "nvvm.mma.sync")
    assert (report.exit_status(), report.stale) == (0, ())
    check(path, 22, "nvvm.mma.sync", update_baseline=True)
    assert path.read_bytes() == written


def test_a_finding_that_outgrows_its_entry_is_new_and_an_update_keeps_reason_and_comments(path):
    narrow = CLEAN.replace("rnd == rna", "rnd == rz").replace("[[finding]]", "# Ask before removing.\n[[finding]]")
    path.write_text(narrow, encoding="utf-8")
    assert not the_finding(check(path)).known
    check(path, update_baseline=True)
    assert the_finding(check(path)).reason == "We never saturate — for now."
    assert f'# Ask before removing.\n[[finding]]\nid = "{FIXED_IN_22}"' in path.read_text(encoding="utf-8")


def test_an_entry_covers_a_verifier_crash_wherever_its_rules_are_broken(tmp_path):
    report = check(tmp_path / "new.toml", 22, "nvgpu.mma.sync", update_baseline=True)
    [crash] = [finding for finding in report.findings if "verifier-crash/shape_has_three_entries" in finding.id]
    entries = {entry.known.id: entry.known.where for entry in read_baseline(tmp_path / "new.toml").entries}
    assert "mmaShape.length <= 2" in crash.where
    assert entries[crash.id] == crash.where.removesuffix(" and mmaShape.length <= 2")


def test_a_fixed_entry_is_stale_and_an_update_drops_it(cli, path):
    assert check(path, 21).stale == ()
    assert check(path, 22).stale == (FIXED_IN_22,)
    done = cli("check", OP, "--record", 22, "--baseline", path)
    assert done.returncode == 0
    assert f"stale  {FIXED_IN_22}" in done.stdout
    check(path, 22, update_baseline=True)
    assert FIXED_IN_22 not in path.read_text(encoding="utf-8")


def test_an_entry_for_a_fault_that_is_also_known_is_neither_stale_nor_dropped(path):
    report = formal.check([OP], formal.Selection(record=21), baseline=path)
    assert (report.stale, the_finding(report).reason) == ((), "We never saturate — for now.")
    formal.check([OP], formal.Selection(record=21), baseline=path, update_baseline=True)
    assert "We never saturate" in path.read_text(encoding="utf-8")


def test_entries_of_ops_that_were_not_checked_are_neither_stale_nor_dropped(path):
    assert check(path, 22, "nvgpu.mma.sync").stale == ()
    check(path, 22, "nvgpu.mma.sync", update_baseline=True)
    assert the_finding(check(path)).known


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        "# ours\n\n" + CLEAN.replace("\n", "  # why\n\n"),
        CLEAN.rstrip().replace("\n", "\n\t"),
    ],
    ids=["bom", "crlf", "comments", "indented"],
)
def test_a_baseline_as_people_save_it_reads_like_a_clean_one(path, saved):
    clean = the_finding(check(path))
    path.write_bytes(saved.encode())
    assert clean.known
    assert the_finding(check(path)) == clean


@pytest.mark.parametrize(
    ("right", "wrong", "line", "cause"),
    [
        ("version = 1", "version = 3", 1, "upgrade formal"),
        ("version = 1", "", 1, "version = 2"),
        ("[[finding]]", "[[findings]]", 3, "only its version"),
        ('"cannot-select"', "cannot-select", 5, "not TOML"),
        ('"cannot-select"', '"cannot-selct"', 5, "cannot-selct"),
        ("reason =", "raeson =", 7, "raeson"),
        ("reason =", "# reason =", 3, "reason"),
        (f'"{FIXED_IN_22}"', '"tf32"', 4, "not the id"),
        ("rnd == rna", "rnd === rna", 6, "expected a value"),
        ("never", "n\udcffver", 7, "not UTF-8"),
    ],
)
def test_a_broken_baseline_names_its_line(path, right, wrong, line, cause):
    path.write_bytes(CLEAN.replace(right, wrong).encode(errors="surrogateescape"))
    with pytest.raises(formal.FormalError, match=rf"baseline.toml:{line}: .*{cause}"):
        check(path)


@pytest.mark.parametrize("text", ["#" * (LONGEST_TEXT + 1), "version = " + "[" * 100_000], ids=["large", "deep"])
def test_a_baseline_past_the_limits_is_refused(path, text):
    path.write_text(text)
    with pytest.raises(formal.FormalError, match=r"limit|too deeply"):
        read_baseline(path)


def test_misuse_exits_2_and_leaves_the_file_alone(cli, path, tmp_path):
    command = "check", OP, "--record", 21
    path.write_text("my notes\n")
    for arguments, cause in [
        (("--baseline", tmp_path / "typo.toml"), "there is no baseline"),
        (("--baseline", tmp_path / "no/b.toml", "--update-baseline"), "a directory that exists"),
        (("--update-baseline",), "needs --baseline"),
        (("--baseline", path, "--update-baseline"), "not TOML"),
    ]:
        done = cli(*command, *arguments)
        assert done.returncode == 2
        assert cause in done.stderr
    assert path.read_text() == "my notes\n"


def test_a_full_disk_leaves_the_old_baseline_whole(path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(formal.FormalError, match="No space"):
        check(path, 22, update_baseline=True)
    assert path.read_text(encoding="utf-8") == CLEAN
    assert os.listdir(path.parent) == [path.name]


@given(where=st.text(), intrinsics=st.lists(st.text(), max_size=3, unique=True))
def test_any_text_survives_writing_and_reading(tmp_path_factory, where, intrinsics):
    path = tmp_path_factory.getbasetemp() / "round-trip.toml"
    finding = Finding("a.b/crash/c", "a.b", "t", "crash", False, 1, where, "", None, intrinsics=tuple(intrinsics))
    Baseline().updated([finding], ()).write(path)
    (entry,) = read_baseline(path).entries
    assert (entry.known.where, entry.known.intrinsics) == (where, tuple(intrinsics))
