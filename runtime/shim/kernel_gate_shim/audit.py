"""A worker for `verify` and `run --audit`, whose inputs come from the gate and whose outputs go there."""

from __future__ import annotations

import contextlib
import inspect
import sys
from types import ModuleType
from typing import Any, Callable

from . import arrays, autotuning, collector, cuda_driver, driving, forms, native, tampering, transfer
from .abridging import Abridger
from .autocast import watch_autocast
from .channel import Channel
from .errors import WorkloadError
from .feeding import Feed
from .imports import OwnCodeFinder
from .leaves import Leaf, Unreadable, arrays_in, flatten_result, is_module
from .loading import Reply
from .runtimes import Runtime
from .worker import Session
from .workload import Workload, is_kernelbench, open_python_workload


def _domain_text(domain: Any) -> str:
    return "..".join(map(str, domain)) if isinstance(domain, (tuple, list)) else str(domain)


def _training_layers(inputs: tuple[Any, ...]) -> list[str]:
    """The classes of those that would do something else in evaluation mode."""
    names = {
        type(layer).__name__
        for module in filter(is_module, inputs)
        for layer in module.modules()
        if layer.training
    }
    return sorted(name for name in names if "BatchNorm" in name or "Dropout" in name)


def _is_counter(leaf: Leaf) -> bool:
    """`F.batch_norm` leaves it alone. Where it matters, the running statistics show that."""
    return leaf.is_weight and leaf.path.endswith(".num_batches_tracked")


def _allows_tf32(switch: Any) -> bool:
    try:
        return bool(switch.allow_tf32)
    except RuntimeError:  # It was set through `fp32_precision`.
        return bool(getattr(switch, "conv", switch).fp32_precision == "tf32")


def _copied_on_its_stream(leaf: Leaf) -> Leaf:
    return leaf._replace(value=leaf.value.detach().clone()) if arrays.is_tensor(leaf.value) else leaf


class AuditSession(Session):
    _rehearses = False  # The weights are yet to come.
    _reads_globals = False
    _can_pause = False

    def __init__(
        self, runtime: Runtime, finder: OwnCodeFinder, channel: Channel, role: dict[str, Any]
    ) -> None:
        super().__init__(runtime, finder, channel)
        self._role = role
        self._module: ModuleType | None = None
        self._is_kernelbench = False
        self._l2_limit = 0
        self._snapshot = tampering.Snapshot()

    def _open(self, path: str) -> Workload:
        if self._device == "cuda":
            self._l2_limit = cuda_driver.persisting_l2_limit()
        if not path.endswith(".py"):
            return super()._open(path)
        module = self._module = self._finder.load_workload(path)
        reference = module
        if self._role["reference_copy"] and not hasattr(module, "make_inputs"):
            reference = self._finder.load_workload(self._role["reference_copy"])
        self._is_kernelbench = is_kernelbench(reference)
        return open_python_workload(module, reference, prefers_original=self._role["is_reference"])

    def make_inputs(self, *, form: Reply | None = None, **request: Any) -> Reply:  # type: ignore[override]
        if form is None:
            return super().make_inputs(**request)
        sizes = dict(form["sizes"])
        if self._is_kernelbench:
            request["arguments"]["_new_sizes"] = sizes
        with contextlib.ExitStack() as stack:
            if form["weights_seed"] is not None:
                from . import early_weights  # It needs PyTorch.

                stack.enter_context(early_weights.varied(form["weights_seed"]))
            reply = super().make_inputs(**request)
        inputs = forms.reshaped(self._program.inputs, form["shapes"], form["layout"])
        self._program.inputs = inputs if self._is_kernelbench else forms.with_sizes(inputs, sizes)
        for module in filter(is_module, inputs) if form["evaluates"] else ():
            module.eval()
        return reply

    def describe_inputs(self) -> Reply:
        function, names = self._program.run, []
        found = vars(self._module) if self._module else {}
        has_own_sizes = self._is_kernelbench
        if has_own_sizes:
            function, names = self._program.inputs[0].forward, ["model"]
        with contextlib.suppress(TypeError, ValueError):
            parameters = inspect.signature(function).parameters.values()
            names += [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
        domains = found.get("INPUT_DOMAINS", {})
        if not isinstance(domains, dict):
            raise WorkloadError('INPUT_DOMAINS must be a dict, as in {"weight": "constant", "p": (0, 1)}')
        size = found.get("batch_size") if has_own_sizes else None
        return {
            "names": names,
            "domains": {str(name): _domain_text(domain) for name, domain in domains.items()},
            "own_batch_size": size if isinstance(size, int) else 0,
            "fixed": [fixed] if isinstance(fixed := found.get("FIXED", []), str) else list(map(str, fixed)),
            "is_python": self._module is not None,
            "is_kernelbench": has_own_sizes,
            "sizes_in_code": forms.sizes_in_code(self._module, not has_own_sizes) if self._module else [],
            "training_layers": _training_layers(self._program.inputs),
        }

    def rehearse(self, descriptor: int) -> Reply:
        """A call that leaves no trace. Gives its result, and the inputs and gradients as it left them."""
        with self._program.rehearsal(), watch_autocast() as dtypes:
            result = self._whole_run()(*self._program.inputs)
            self._runtime.finish(self._device)
            leaves = self._result_leaves(result)
            for leaf in leaves:
                if isinstance(leaf.value, Unreadable):
                    raise WorkloadError(
                        f"`{leaf.path}` is a `{leaf.value.kind}`, which cannot be read. Return arrays"
                    )
            return {**self._send(leaves + self._input_leaves(), descriptor), "autocast": sorted(dtypes)}

    def abridge(self, **terms: Any) -> Reply:
        self._abridger = Abridger(**terms)
        return {}

    def prepare_fresh_calls(self, written: list[str], uses_before_call: bool) -> Reply:
        self._written = set(written)
        self._feed = Feed(self._program, self._written, uses_before_call)
        self._keeper = native.Keeper(self._whole_run(), self._program.inputs)
        self._return_device_memory()
        collector.charge_full_collections()
        native.level_heap()
        return {}

    def stage_patterns(self, values: list[Reply], descriptor: int) -> Reply:
        with open(descriptor, "rb"):
            self._feed.stage(values, descriptor)
        return {}

    def make_calls(self, burst: Reply, clock: int, cold_l2: bool, descriptor: int) -> Reply:
        further = [cuda_driver.reset_persisting_l2] if self._device == "cuda" else []
        with open(descriptor, "rb", buffering=0):
            prepare = self._feed.bind(burst, descriptor, *further)
            run, counts = self._keeper.bound, (burst["warm_calls"], burst["calls"] - burst["warm_calls"])
            blocks = [
                native.time_block(run, prepare, each, clock, self._threads, cold_l2)
                for each in counts
                if each
            ]
        return {"blocks": blocks}

    def queue_calls(self, burst: Reply, flushes: int, runs: bool, descriptor: int) -> Reply:
        with open(descriptor, "rb", buffering=0):
            prepare = native.bind(self._feed.steps_for(burst, descriptor), ())
            native.queue_calls(self._keeper.bound if runs else None, prepare, burst["calls"], flushes)
        return {}

    def collect_outputs(self, descriptor: int) -> Reply:
        """Those of the latest call."""
        return self._send(self._output_leaves(self._keeper.result()), descriptor)

    def call_and_copy_early(self, burst: Reply, descriptor: int, source: int) -> Reply:
        self._keeper.drop()
        with open(source, "rb", buffering=0):
            self._feed.steps_for(burst, source)()
        self._runtime.finish(self._device)
        leaves = list(
            map(_copied_on_its_stream, self._output_leaves(self._whole_run()(*self._program.inputs)))
        )
        self._runtime.finish(self._device)
        reply = self._send(leaves, descriptor)
        del leaves
        self._return_device_memory()
        return reply

    def switch_tf32(self, wanted: list[str], is_on: bool) -> Reply:
        """For those of `matmul` and `cudnn`. It then says where TF32 is on."""
        if "torch" not in sys.modules:
            return {"in_use": []}
        backends = sys.modules["torch"].backends
        switches = {"matmul": backends.cuda.matmul, "cudnn": backends.cudnn}
        for name in wanted:
            switches[name].allow_tf32 = is_on
        return {"in_use": [name for name, switch in switches.items() if _allows_tf32(switch)]}

    def take_tuning(self) -> Reply:
        return {"autotuning": autotuning.take_choices()}

    def find_tampering(self) -> Reply:
        changed = [name for name in vars(self) if callable(getattr(type(self), name, None))]
        if self._device == "cuda" and cuda_driver.persisting_l2_limit() > self._l2_limit:
            changed.append("cudaLimitPersistingL2CacheSize")
        return {"changed": changed[0] if changed else self._snapshot.first_change()}

    def release(self) -> Reply:
        for name in ("_feed", "_keeper"):
            vars(self).pop(name, None)
        if "torch._dynamo" in sys.modules:
            # An audit tries more shapes than the eight after which torch.compile gives up.
            config = sys.modules["torch._dynamo"].config
            config.cache_size_limit = max(config.cache_size_limit, 64)
        reply = super().release()
        self._return_device_memory()
        return reply

    def _whole_run(self) -> Callable[..., Any]:
        return self._driven(driving.puts_off(self._program.run))

    def _send(self, leaves: list[Leaf], descriptor: int) -> Reply:
        return {"values": transfer.write_leaves(leaves, descriptor, abridger=self._abridger)}

    def _return_device_memory(self) -> None:
        """Three processes share the GPU, and PyTorch would keep all that it has ever held."""
        if self._device == "cuda" and "torch" in sys.modules:
            sys.modules["torch"].cuda.empty_cache()

    def _result_leaves(self, result: Any) -> list[Leaf]:
        result = self._runtime.fetch(result)
        return flatten_result(arrays_in(result) if self._has_flat_results and result is not None else result)

    def _output_leaves(self, result: Any) -> list[Leaf]:
        leaves = self._result_leaves(result)
        if self._written:
            leaves += [
                leaf for leaf in self._input_leaves() if leaf.path in self._written and not _is_counter(leaf)
            ]
        return leaves
