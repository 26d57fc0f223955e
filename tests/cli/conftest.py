import json
from typing import NamedTuple

import pytest

from minrisk.cli import main


class Run(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status in (0, 1), self.err
        return json.loads(self.out, parse_constant=pytest.fail)

    def refused(self, cause):
        """Exit status 2, and one line that names the cause."""
        errors = [line for line in self.err.splitlines() if not line.startswith("note: ")]
        assert self.status == 2
        assert len(errors) == 1
        assert cause in errors[0]


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run a command in this process, in a scratch folder."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        return Run(status, *capsys.readouterr())

    return command
