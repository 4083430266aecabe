"""Time, size and opening time of the audit of all NVVM from the newest record, and the time of `--help`."""

import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from formal.sources.record import shipped_releases

RUNS = 3


def seconds(*arguments: str) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "formal", *arguments], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def seconds_to_open(file: Path) -> float:
    """Until the first frame after the overview is drawn."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(file.as_uri())
        drawn = "new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"
        return float(page.evaluate(drawn)) / 1000


def main() -> None:
    with TemporaryDirectory() as directory:
        file = Path(directory, "audit.html")
        audit = "audit", "nvvm", "--record", str(max(shipped_releases())), "--out", str(file)
        print(f"writing the audit  {median(seconds(*audit) for _ in range(RUNS)):.2f} s   (goal: 5 s)")
        print(f"its size           {file.stat().st_size / 1e6:.2f} MB  (goal: 5 MB)")
        print(f"opening it         {median(seconds_to_open(file) for _ in range(RUNS)):.2f} s   (goal: 1 s)")
    print(f"formal --help      {median(seconds('--help') for _ in range(3 * RUNS)):.2f} s   (goal: 0.15 s)")


if __name__ == "__main__":
    main()
