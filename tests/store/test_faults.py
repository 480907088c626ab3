import subprocess
import sys

from tests.postgresql import FOLDERS


def test_the_quick_run_of_kills_crowds_and_full_disks_finds_no_fault(program, request):
    program("initdb", *FOLDERS)
    command = [sys.executable, "-m", "bench.faults", "--quick"]
    done = subprocess.run(command, cwd=request.config.rootpath, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.splitlines()[-1].startswith("| A closed pipe |")
