"""`make test-iceberg`: runs Iceberg's suites with the plugin on, and then those tests that failed with it off."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from collections import Counter
from pathlib import Path

HERE = Path(__file__).parent.resolve()
LIBRARIES = HERE / "target/dependency"
PROCESSES = 2
LEAST_NATIVE_SHARE = 0.9
PLUGIN = ["-Dspark.plugins=io.icekeel.IcekeelPlugin"]
SUITES = {
    "iceberg-spark-4.1_2.13-tests.jar": r"(sql|source)/Test\w+",
    "iceberg-spark-extensions-4.1_2.13-tests.jar": r"extensions/Test(CopyOnWrite|MergeOnRead|MergeSchema"
    r"|ConflictValidation|WriteAborts|RequiredDistribution|Rewrite|\w+InRowLevelOperations)\w*",
}


def suites() -> dict[str, list[str]]:
    """The classes of each suite that SUITES picks, by its name."""
    wanted = os.environ.get("SUITES", "").split()
    found: dict[str, list[str]] = {}
    for name, pattern in SUITES.items():
        with zipfile.ZipFile(LIBRARIES / name) as jar:
            for path in jar.namelist():
                if match := re.fullmatch(rf"(org/apache/iceberg/spark/{pattern})\.class", path):
                    found.setdefault(match[1].split("/")[-1], []).append(match[1].replace("/", "."))
    if unknown := set(wanted) - set(found):
        sys.exit(f"Iceberg has no suite named {', '.join(unknown)}")
    return {name: found[name] for name in wanted or found}


def run(directory: Path, work: dict[str, list[str]], options: list[str]) -> dict[str, str]:
    """Gives each suite's log. One that is there already stands, so a run goes on where the last stopped."""
    directory.mkdir(parents=True, exist_ok=True)
    for stale in directory.glob("*.todo"):
        stale.unlink()
    for name, ids in work.items():
        if not (directory / f"{name}.log").exists():
            (directory / f"{name}.todo").write_text("\n".join(ids))
    class_path = [HERE, LIBRARIES / "*", os.environ["ICEKEEL_JAR"], Path(os.environ["SPARK_HOME"]) / "jars/*"]
    command = ["java", f"@{HERE.parent}/jvm.options", f"@{HERE.parent}/test-jvm.options"]
    command += ["-Xmx5g", "-Dspark.ui.enabled=false", "-Dspark.testing=true", *options]
    command += ["-cp", ":".join(map(str, class_path)), str(HERE / "RunTests.java"), str(directory)]
    processes = [subprocess.Popen(command, cwd=directory) for _ in range(PROCESSES)]
    statuses = [process.wait() for process in processes]
    if any(statuses):
        sys.exit(f"A JVM ended early: see the .running files in {directory}")
    return {name: (directory / f"{name}.log").read_text(errors="replace") for name in work}


def ids_with(status: str, log: str) -> list[str]:
    return re.findall(rf"^{status} (\[engine:.*)$", log, re.MULTILINE)


def test_name(junit_id: str) -> str:
    return ".".join(re.findall(r"\[(?:class|method|test-template):(?:[\w.]*\.)?(\w+)[](]", junit_id))


def native_share(log: str) -> float:
    """Prints the sum of the applications' reports."""
    counts: Counter[str] = Counter()
    for label, scans, writes in re.findall(
        r"^ +([a-z -]+)(?:, .*)?: scans=(\d+) writes=(\d+)$", log, re.MULTILINE
    ):
        counts[label] += int(scans) + int(writes)
    print(
        "Scans and writes:", ", ".join(f"{label} {count}" for label, count in counts.most_common() if count)
    )
    parquet_data = counts["native"] + counts["fell back"] - counts["file-format"]
    return counts["native"] / max(parquet_data, 1)


def print_rewrites(log: str) -> None:
    counts = re.findall(r"^ +copy-on-write statements: rewritten=(\d+) kept=(\d+)$", log, re.MULTILINE)
    rewritten, kept = (sum(int(count[place]) for count in counts) for place in (0, 1))
    print(f"IcekeelRewrite ran {rewritten} of {rewritten + kept} native copy-on-write statements.")


def failures(logs: dict[str, str]) -> dict[str, list[str]]:
    return {name: ids for name, log in logs.items() if (ids := ids_with("FAILED", log))}


def rerun_failures(results: Path, logs: dict[str, str]) -> dict[str, str]:
    """Each log gets its failed tests' new outcomes in place of the old."""
    for stale in ("again", "off"):
        shutil.rmtree(results / stale, ignore_errors=True)
    for name, log in run(results / "again", failures(logs), PLUGIN).items():
        logs[name] = re.sub(r"^FAILED \[", "RERUN [", logs[name], flags=re.MULTILINE) + log
        (results / "on" / f"{name}.log").write_text(logs[name])
    return logs


def main(results: Path) -> None:
    on = run(results / "on", suites(), PLUGIN)
    if os.environ.get("RERUN") == "failed":
        on = rerun_failures(results, on)
    log_on, log_off = "\n".join(on.values()), "\n".join(run(results / "off", failures(on), []).values())
    failed_anyway = set(ids_with("FAILED", log_off))
    ours = Counter(test_name(test) for test in ids_with("FAILED", log_on) if test not in failed_anyway)
    excepted = re.findall(r"^(Test\S+)", (HERE / "exceptions.txt").read_text(), re.MULTILINE)
    print(
        f"{len(on)} suites: {len(ids_with('SUCCESSFUL', log_on))} tests passed, {len(failed_anyway)} fail without "
        f"Icekeel too, and {ours.total()} only with it."
    )
    share = native_share(log_on)
    print(f"Native: {share:.2%} of the scans and writes of Parquet data.")
    print_rewrites(log_on)
    faults = [f"{name} fails only with Icekeel" for name in ours if name not in excepted]
    faults += [
        f"{name} needs no exception" for name in excepted if name.split(".")[0] in on and name not in ours
    ]
    if share < LEAST_NATIVE_SHARE:
        faults.append(f"Under {LEAST_NATIVE_SHARE:.0%} are native")
    if faults:
        sys.exit("\n".join([*faults, f"The logs are in {results}"]))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
