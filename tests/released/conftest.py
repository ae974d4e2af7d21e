from tests.sweeps.conftest import computed as computed
