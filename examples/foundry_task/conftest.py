from kernelfoundry.conftest import *  # noqa: F403
