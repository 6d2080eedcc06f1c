"""Stands in for the timers that a suite calls, and gives it replies of the shapes that it expects."""

from __future__ import annotations

import contextlib
import functools
import inspect
import itertools
import os
import pickle
import re
import sys
from collections.abc import Iterator
from types import FrameType, ModuleType
from typing import Any, Callable

from .. import artefacts, forking
from ..introspection import frames_from
from ..leaves import arrays_in
from . import statements
from .timer_call import TimerCall

# A measured time would let the suite take another path in each process.
_REPLY_SECONDS = 1e-3
# For MODULE:FUNCTION. Fine-tuning is something else.
_TUNERS = re.compile(
    r"^torch\._inductor|auto_?tun|(^|[._])(?<!fine_)tun(e|er|ing):|:_?tune($|_)", re.IGNORECASE
)
_TIMER_METHODS = ("timeit", "blocked_autorange", "adaptive_autorange")

Timer = Callable[..., Any]


class _Served(BaseException):
    """Leaves a library's timer once its row is done."""


def _named(function: Timer, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
    bound = inspect.signature(function).bind(*arguments, **keywords)
    bound.apply_defaults()
    return bound.arguments


class _Spy:
    """Takes the place of the function that a library's timer is given, and so learns how that is called."""

    def __init__(self, function: Timer, at_first_call: Callable[..., None]) -> None:
        self.__wrapped__, self._at_first_call = function, [at_first_call]
        self._results: list[Any] = []
        """The first and the latest."""

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if self._at_first_call:
            self._at_first_call.pop()(arguments, keywords)
        result = self.__wrapped__(*arguments, **keywords)
        self._results[1:] = [result]
        return result

    def is_quoted_in(self, reply: Any) -> bool:
        """Whether the timer hands on what the function returned, which no other call could use."""
        parts = reply.values() if isinstance(reply, dict) else reply if isinstance(reply, tuple) else [reply]
        results = [result for result in self._results if result is not None]
        return bool(arrays_in(reply)) or any(part is result for part in parts for result in results)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)


class Timers:
    def __init__(
        self, visit: Callable[[TimerCall], None], own_timers: list[str], snapshot: str, file: str
    ) -> None:
        """`visit` returns when the gate has done with the row. `own_timers` are dotted names."""
        self._visit_row, self._snapshot, self._file = visit, snapshot, file
        self._own_timers = [name.rpartition(".")[::2] for name in own_timers]
        self._is_in_row = False
        self._is_in_own_timer = False
        self._patched: set[ModuleType] = set()
        self._stand_ins: set[Timer] = set()

    def patch_loaded_modules(self) -> None:
        """With those that have imported a timer by its name."""
        modules = [each for each in list(sys.modules.values()) if type(each) is ModuleType]
        for module in modules:
            for name, real in self.patch(module).items():
                for other in modules:
                    if vars(other).get(name) is real:
                        setattr(other, name, vars(module)[name])

    def patch(self, module: ModuleType) -> dict[str, Timer]:
        """Returns the module's functions that it replaced."""
        if module in self._patched:
            return {}
        self._patched.add(module)
        names, replaced = vars(module), {}
        makers: dict[str, Callable[[Timer], Timer]] = dict.fromkeys(
            self.own_timers_in(module), self.own_timer
        )
        if names.get("__name__") == "triton.testing":
            makers.update(do_bench=self._do_bench, do_bench_cudagraph=self._do_bench)
        elif names.get("__name__") == "torch.utils.benchmark.utils.timer":
            for name in filter(functools.partial(hasattr, module.Timer), _TIMER_METHODS):
                setattr(module.Timer, name, self._timer_method(getattr(module.Timer, name)))
        elif names.get("__name__") == "pytest_benchmark.fixture":
            self._patch_fixture(module.BenchmarkFixture)
        for kind in (
            [value for value in names.values() if type(value) is type and value.__module__ == module.__name__]
            if self._own_timers
            else ()
        ):
            for name in self.own_timers_in(module, kind.__name__):
                if inspect.isfunction(method := vars(kind).get(name)) and method not in self._stand_ins:
                    setattr(kind, name, self.own_timer(method))
                    self._stand_ins.add(vars(kind)[name])
        for name, make in makers.items():
            if inspect.isfunction(names.get(name)) and names[name] not in self._stand_ins:
                replaced[name] = names[name]
                names[name] = make(names[name])
                self._stand_ins.add(names[name])
        return replaced

    def own_timers_in(self, module: ModuleType, class_name: str = "") -> list[str]:
        """A name may have as much of its module or its file's path before it as the user likes."""
        file = str(vars(module).get("__file__"))
        spellings: tuple[str, ...] = (
            f".{vars(module).get('__name__')}",
            file.removesuffix(".py").replace("/", "."),
        )
        spellings = tuple(f"{each}.{class_name}".rstrip(".") for each in spellings)
        return [
            name
            for owner, name in self._own_timers
            if (
                any(each.endswith(f".{owner}") for each in spellings)
                if owner
                else file.startswith(self._snapshot)
            )
        ]

    def own_timer(self, real: Timer) -> Timer:
        @functools.wraps(real)
        def stand_in(*arguments: Any, **keywords: Any) -> Any:
            caller = sys._getframe(1)
            given: dict[Any, Any] = {**dict(enumerate(arguments)), **keywords}
            places = [
                place for place, value in given.items() if callable(value) and not isinstance(value, type)
            ]
            if not places or self._is_in_own_timer or not self._is_row(caller):
                return real(*arguments, **keywords)
            # Only the timer knows the shape of its reply. So it runs once for each line that calls it.
            reply_file = artefacts.for_this_run(
                f"reply {caller.f_code.co_filename} {caller.f_lineno} {list(given)}"
            )
            call = TimerCall(given[places[0]], caller=caller, given=_named(real, arguments, keywords))
            call.own_timer, has_run = real.__name__, False

            def serve(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
                nonlocal has_run
                call.arguments, call.keywords = arguments, keywords
                self._visit(call)
                if os.path.exists(reply_file):
                    raise _Served
                has_run = True

            spy = given[places[0]] = _Spy(call.function, serve)
            positional = [given.pop(index) for index in range(len(arguments))]
            try:
                with self._within("_is_in_own_timer"):
                    reply = real(*positional, **given)
            except _Served:
                with open(reply_file, "rb") as file:
                    return pickle.load(file)
            if has_run and not spy.is_quoted_in(reply):
                with contextlib.suppress(Exception):
                    artefacts.write_whole(reply_file, pickle.dumps(reply))
            return reply

        return stand_in

    @contextlib.contextmanager
    def _within(self, state: str) -> Iterator[None]:
        setattr(self, state, True)
        try:
            yield
        finally:
            setattr(self, state, False)

    def _is_row(self, caller: FrameType) -> bool:
        """An autotuner's calls are not, nor those that a timed function or another process makes."""
        return not (self._is_in_row or os.getpid() != forking.worker_id) and not any(
            _TUNERS.search(f"{frame.f_globals.get('__name__')}:{frame.f_code.co_name}")
            for frame in itertools.takewhile(
                lambda each: each.f_code.co_filename != self._file, frames_from(caller)
            )
        )

    def _visit(self, call: TimerCall) -> None:
        with self._within("_is_in_row"):
            self._visit_row(call)

    def _visit_known(self, call: TimerCall) -> None:
        if self._is_in_own_timer:  # Its spy makes the row.
            call.run()
        else:
            self._visit(call)

    def _do_bench(self, real: Timer) -> Timer:
        @functools.wraps(real)
        def stand_in(*arguments: Any, **keywords: Any) -> Any:
            caller = sys._getframe(1)
            if not self._is_row(caller):
                return real(*arguments, **keywords)
            named = _named(real, arguments, keywords)
            self._visit_known(
                TimerCall(
                    named["fn"],
                    caller=caller,
                    gradients_of=tuple(named.get("grad_to_none") or ()),
                    is_graphed=real.__name__ == "do_bench_cudagraph",
                )
            )
            milliseconds, quantiles = 1000 * _REPLY_SECONDS, named.get("quantiles")
            if quantiles is not None:
                return [milliseconds] * len(quantiles) if len(quantiles) > 1 else milliseconds
            return [milliseconds] * 10 if named.get("return_mode") == "all" else milliseconds

        return stand_in

    def _timer_method(self, real: Timer) -> Timer:
        @functools.wraps(real)
        def stand_in(timer: Any, *arguments: Any, **keywords: Any) -> Any:
            caller = sys._getframe(1)
            if not self._is_row(caller) or timer._language.name != "PYTHON":
                return real(timer, *arguments, **keywords)
            task = timer._task_spec
            function = statements.as_function(task.stmt, task.setup, timer._globals)
            call = TimerCall(function, caller=caller, statement=task.stmt, threads=task.num_threads)
            call.titles = tuple(filter(None, (task.label, task.sub_label, task.description)))
            call.given = {"stmt": task.stmt, "threads": task.num_threads}
            self._visit_known(call)
            calls = _named(real, (timer, *arguments), keywords).get("number")
            times = [calls * _REPLY_SECONDS] if calls else [_REPLY_SECONDS] * 10
            return sys.modules["torch.utils.benchmark.utils.common"].Measurement(calls or 1, times, task)

        return stand_in

    def _patch_fixture(self, fixture: Any) -> None:
        real = fixture.pedantic

        def pedantic(benchmark: Any, *arguments: Any, **keywords: Any) -> Any:
            named = _named(real, (benchmark, *arguments), keywords)
            call = TimerCall(named["target"], tuple(named["args"]), named["kwargs"] or {})
            if named["setup"] or named.get("teardown"):
                call.set_up = _Rounds(call, named["setup"], named.get("teardown")).start_next
            self._visit(call)
            if call.set_up and named.get("teardown"):
                named["teardown"](*call.arguments, **call.keywords)
            # One round gives the test its result and its statistics.
            benchmark._timer = itertools.count(step=_REPLY_SECONDS).__next__
            with self._within("_is_in_row"):
                result = real(**{**named, "rounds": 1, "warmup_rounds": 0, "iterations": 1})
            call.afterwards()
            return result

        fixture.pedantic = pedantic
        fixture.__call__ = lambda benchmark, target, /, *args, **kwargs: pedantic(
            benchmark, target, args, kwargs
        )


class _Rounds:
    """The `setup` and `teardown` of a pedantic benchmark."""

    def __init__(self, call: TimerCall, setup: Timer | None, teardown: Timer | None) -> None:
        self._call, self._setup, self._teardown = call, setup, teardown
        self._has_started = False

    def start_next(self) -> None:
        if self._has_started and self._teardown:
            self._teardown(*self._call.arguments, **self._call.keywords)
        self._has_started = True
        if self._setup and (made := self._setup()):
            self._call.arguments, self._call.keywords = made
