"""Decides, from samples, which weights and layers an export may round."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import cached_property

from glconv.arrays import Array
from glconv.engine.calibration import out_of_range, too_rough
from glconv.engine.precision_search import Rounding, Sample, unbearable
from glconv.engine.runner import Runner
from glconv.graph import Graph, Value, build
from glconv.graph.fingerprints import digest
from glconv.graph.origins import origin_of
from glconv.graph.precision import is_product
from glconv.lowering.fold_constants import fold_constants
from glconv.target.profile import Profile
from glconv.web.compression import WEIGHT_TYPES, with_rounded_weights
from glconv.web.recipes import stored_bytes
from glconv.web.trial import has_reference, naming_the_sample


class Roundings:
    """The samples are the model's own, and the one that ships for the self-check."""

    def __init__(
        self, model: Runner, shipped: Sample, is_noise: bool, weights: str, tolerance: float
    ) -> None:
        """`weights` and `tolerance` are `export`'s `weights` and `weight_tolerance`."""
        self._tolerance = tolerance
        self._model = model
        self._shipped = [shipped] if has_reference(shipped.graph) else []
        self.has_only_noise = is_noise and not model.samples
        self._kinds = WEIGHT_TYPES[WEIGHT_TYPES.index(weights) : 0 : -1]
        """The types to try for each weight, the smallest first."""

    def wide_layers(self, profile: Profile) -> frozenset[str]:
        """The names of the values that stay in float32."""
        if not profile.rounds_results:
            return frozenset()
        wide = self._model.variants.kept_wide(profile) | self._out_of_range
        for sample in self._shipped:
            wide |= too_rough(sample, profile, self._model.tuning, wide)
        return wide

    @cached_property
    def _out_of_range(self) -> set[str]:
        with naming_the_sample():
            return {name for sample in self._shipped for name in out_of_range(sample)}

    def with_weights(self, graph: Graph) -> Graph:
        """A graph of the model, with each weight in the smallest type that the samples bear."""
        if not self._kinds:
            return graph
        plain, chosen = fold_constants(graph), dict[Value, Value]()
        for kind in reversed(self._kinds):
            versions = _versions(plain, kind).items()
            chosen |= {old: new for old, new in versions if _key(old) not in self._refused[kind]}
        return plain.rewrite(lambda old, _: chosen.get(old))

    @property
    def wider_weights(self) -> int:
        """How many tensors of weights keep more bits than were asked for."""
        return len(self._refused[self._kinds[0]]) if self._kinds else 0

    @cached_property
    def _refused(self) -> dict[str, set[bytes]]:
        """The weights that each type is too coarse for."""
        refused: dict[str, set[bytes]] = {kind: set() for kind in self._kinds}
        for sample in self._model.variants.samples:
            self._refuse_more(sample, refused)
        with naming_the_sample():
            for sample in self._shipped:
                self._refuse_more(sample, refused)
        return refused

    def _refuse_more(self, sample: Sample, refused: dict[str, set[bytes]]) -> None:
        plain, candidates = fold_constants(sample.graph), None
        # Noise may leave the outputs blank, whatever the weights. Then each layer must agree.
        layers = [x for x in plain.values if is_product(x)] if self.has_only_noise else []
        for kind in self._kinds:
            roundings = _roundings(plain, kind, candidates, refused[kind])
            refused[kind] |= unbearable(
                Sample(plain, sample.feeds), roundings, self._tolerance, layers
            )
            candidates = refused[kind]


def _key(weight: Value) -> bytes:
    """A network's graphs at different sizes may name one weight differently."""
    return digest(weight.shape, build.array_of(weight))


def _versions(plain: Graph, kind: str) -> dict[Value, Value]:
    """The weights that `kind` makes smaller, each with its rounded version."""
    rounded = {value.name: value for value in with_rounded_weights(plain, kind).values}
    constants = (value for value in plain.values if not value.inputs)
    return {x: rounded[x.name] for x in constants if rounded.get(x.name, x) is not x}


def _roundings(
    plain: Graph, kind: str, candidates: Collection[bytes] | None, refused: Collection[bytes]
) -> dict[bytes, Rounding]:
    roundings: dict[bytes, Rounding] = {}
    for old, new in _versions(plain, kind).items():
        if (key := _key(old)) not in refused and (candidates is None or key in candidates):
            twins = roundings[key].values if key in roundings else {}
            saved = stored_bytes(origin_of(old)) - stored_bytes(origin_of(new))
            roundings[key] = Rounding({**twins, old: _giving(new)}, saved)
    return roundings


def _giving(constant: Value) -> Callable[[Array], Array]:
    array = build.array_of(constant)
    assert array is not None
    return lambda _: array
