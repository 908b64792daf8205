"""The examples that MPI runs."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from support import ROOT, child_environment

# Open MPI otherwise refuses root, and more ranks than cores.
OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}


def run_ranks(count, device, example, *arguments, **environment):
    if not shutil.which("mpiexec"):
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("this needs MPI. On Debian and Ubuntu: sudo apt-get install openmpi-bin")
    command = [sys.executable, "-m", "mpi4py", ROOT / "examples" / example, *arguments]
    result = subprocess.run(
        ["mpiexec", "-n", str(count), *command],
        env=child_environment(device, **OPEN_MPI, **environment),
        capture_output=True,
        text=True,
        timeout=100,
        check=False,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_the_heat_solver_gives_one_result_on_any_number_of_ranks(device, tmp_path):
    plates = []
    for count in (1, 2, 4) if device.is_cpu else (2,):
        output = tmp_path / f"{count}.npy"
        sizes = "--rows=45", "--columns=70", "--steps=60", f"--output={output}"
        printed = run_ranks(count, device, "heat_mpi.py", *sizes, HEADRACE_CHECK="1")
        assert f"on {count} ranks: right" in printed
        plates.append(np.load(output))
    assert plates[0].shape == (45, 70)
    assert all(np.array_equal(plate, plates[0]) for plate in plates)


@pytest.mark.gpu
def test_an_nccl_all_reduce_is_captured_in_a_graph(device):
    count = len(device.get_all_devices())
    assert f"on {count} ranks: right" in run_ranks(count, device, "nccl_graph.py")
