"""The mark of the tests that skip without a GPU."""

import os

import pytest

needs_gpu = pytest.mark.skipif(not os.path.exists("/dev/nvidiactl"), reason="no NVIDIA GPU")
