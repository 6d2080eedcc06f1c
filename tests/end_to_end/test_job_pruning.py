"""Old jobs of `optimize` on the user's own machine."""

import json
import os
import shutil
import time
import uuid

from support.proposals import FILES, WRONG
from support.results import STORED


def test_old_jobs_go_but_those_of_an_earlier_release_only_when_asked(repo):
    repo.commit({**FILES, "../wrong.py": WRONG})
    assert repo.optimize("bench.py", "--try", "../wrong.py").status == 0
    (made,) = repo.home.glob(".local/state/kernel-gate/projects/*/jobs/*")

    def copy(source, days):
        folder = shutil.copytree(source, made.with_name(str(uuid.uuid4())))
        os.utime(folder / "job.json", (time.time() - days * 86400,) * 2)
        return folder

    jobs = [copy(made, 91), copy(STORED.with_name("job-v1"), 500), copy(made, 89), made]
    assert json.loads((made / "origin.json").read_text())["keep_days"] == 90
    repo.optimize("missing.py")
    assert [job.exists() for job in jobs] == [False, True, True, True]
    assert repo.gate("jobs", "--prune", "30").out == "Removed 2 jobs.\n"
    assert [job.exists() for job in jobs] == [False, False, False, True]
