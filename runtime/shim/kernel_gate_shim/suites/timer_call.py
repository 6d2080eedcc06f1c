"""What a suite hands to a timer."""

from __future__ import annotations

import dataclasses
from types import FrameType
from typing import Any, Callable


@dataclasses.dataclass
class TimerCall:
    function: Callable[..., Any]
    arguments: tuple[Any, ...] = ()
    keywords: dict[str, Any] = dataclasses.field(default_factory=dict)
    caller: FrameType | None = None
    """None if the test's own name is the row's."""
    gradients_of: tuple[Any, ...] = ()
    """Tensors whose gradients are dropped before each call."""
    set_up: Callable[[], None] | None = None
    """Runs before each call, and may replace the arguments."""
    afterwards: Callable[[], None] = lambda: None
    """For a timer that turns tracing off while it makes its reply."""
    titles: tuple[str, ...] = ()
    """What the suite itself calls it."""
    statement: str = ""
    """Its source, if the timer is given that."""
    given: dict[str, Any] = dataclasses.field(default_factory=dict)
    """The timer's other arguments, which may tell two calls apart."""
    own_timer: str = ""
    """Its name, if it is a library's."""
    threads: int = 1
    is_graphed: bool = False
    """The suite leaves the host's time out, by replaying a CUDA graph."""

    def prepare(self) -> None:
        for tensor in self.gradients_of:
            tensor.grad = None
        if self.set_up is not None:
            self.set_up()

    def run(self, *_: Any) -> Any:
        return self.function(*self.arguments, **self.keywords)
