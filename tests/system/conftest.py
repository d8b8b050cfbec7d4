import pytest

from tests.support.gpu_node import GpuNode


@pytest.fixture
def node(tmp_path):
    return GpuNode(tmp_path / "node")


@pytest.fixture
def gate(node, tmp_path):
    """Builds compile until this file exists."""
    path = tmp_path / "gate"
    node.script(f"print('compiling')\nwhile not os.path.exists({str(path)!r}): time.sleep(0.05)")
    return path


@pytest.fixture
def client(deployment, node):
    """Of an embedded service whose worker is on the pretended GPU node."""
    deployment.process = deployment.up(**node.settings, warm_runner=True, memory_wait=30)
    with deployment.client() as made:
        yield made
