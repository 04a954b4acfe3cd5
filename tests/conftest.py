"""Runs the C unit tests beside the Python ones, and ends with one line of totals."""

import re
import subprocess
import tempfile

import pytest
import support


class UnitFailure(Exception):
    pass


class UnitTest(pytest.Item):
    def runtest(self):
        with tempfile.TemporaryDirectory() as scratch:
            done = support.run(self.parent.program, self.name, cwd=scratch, check=False)
        if done.returncode != 0:
            raise UnitFailure(done.stdout + done.stderr)
        skipped = re.search(r"^skipped: (.*)", done.stdout, re.M)
        if skipped:
            pytest.skip(skipped[1])

    def repr_failure(self, excinfo):
        if isinstance(excinfo.value, UnitFailure):
            return str(excinfo.value)
        return super().repr_failure(excinfo)

    def reportinfo(self):
        return self.path, 0, self.name


class UnitFile(pytest.File):
    def collect(self):
        self.program = support.BUILD / "tests" / self.path.stem
        for name in subprocess.check_output([self.program, "--list"], text=True).split():
            yield UnitTest.from_parent(self, name=name)


def pytest_collect_file(parent, file_path):
    if file_path.name.endswith("_test.c"):
        return UnitFile.from_parent(parent, path=file_path)
    return None


@pytest.fixture(autouse=True)
def scratch(monkeypatch):
    """Every test runs in an empty directory that an ordinary user may write to as well."""
    with support.shared_directory() as path:
        monkeypatch.chdir(path)
        yield path


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter:

        def count(*outcomes):
            return sum(len(reporter.stats.get(outcome, [])) for outcome in outcomes)

        passed, failed, skipped = count("passed"), count("failed", "error"), count("skipped")
        print(f"{passed} passed, {failed} failed, {skipped} skipped")
