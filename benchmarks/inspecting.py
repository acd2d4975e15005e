"""The cost of a results folder's report, of opening it in Chromium, and of queries.

Usage: python benchmarks/inspecting.py DIR    on Linux, with chromium on PATH
"""

import os
import shutil
import subprocess
import sys
import time
from importlib import import_module

from playwright.sync_api import sync_playwright

import vecsim

QUERIES = ["", "--slowest 10", "--event failed", "--from 100 --until 101", "--task 7 --no-replay"]


def writing(folder):
    import_module("vecsim_analysis.figures")  # as a run has done by the time of its report
    results, start = vecsim.open_results(folder), time.process_time()
    page = results.report()
    print(f"writing: {time.process_time() - start:.2f} CPU-s, {page.stat().st_size / 1e6:.1f} MB")
    return page


def opening(file):
    """Until every chart is drawn."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        page = browser.new_page()
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable")
        start = time.monotonic()
        page.goto(file.as_uri())
        page.wait_for_selector("body[data-drawn]")
        wall = time.monotonic() - start
        metrics = {each["name"]: each["value"] for each in tools.send("Performance.getMetrics")["metrics"]}
        print(f"opening: {wall:.2f} s, {metrics['ProcessTime']:.2f} CPU-s")


def querying(folder, query):
    """As when it is piped to `head`."""
    start = time.monotonic()
    command = [sys.executable, "-m", "vecsim", "trace", folder, *query.split()]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    process.stdout.readline()
    process.stdout.close()
    usage = os.wait4(process.pid, 0)[2]
    print(f"trace {query}: {time.monotonic() - start:.2f} s, {usage.ru_utime + usage.ru_stime:.2f} CPU-s")


if __name__ == "__main__":
    opening(writing(sys.argv[1]))
    for each in QUERIES:
        querying(sys.argv[1], each)
