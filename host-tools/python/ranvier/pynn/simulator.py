"""The simulation that `setup` began: its time, its objects, and the loop that runs them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from pyNN import common
from pyNN.errors import InvalidParameterValueError

from .._core import InputError, Overflow
from ..session import Session
from .clock import LAST_STEP, time_of
from .deployment import Deployment, Suspended, Table
from .sums import share_out

if TYPE_CHECKING:
    from .injection import Injector
    from .pieces import Piece
    from .populations import Population
    from .projections import Projection

name = "Ranvier"

_MOST_VALUES = 2**23  # that one call of the session takes and gives
_MOST_STEPS = 2**16


class ID(int, common.IDMixin):
    pass


class State(common.control.BaseState):
    """The script runs in one process, even if the network is spread over many."""

    mpi_rank, num_processes = 0, 1

    def __init__(self, dt: float = 0.1, **options: Any) -> None:
        super().__init__()
        self.dt = dt
        self.given_min_delay = options.pop("min_delay", "auto")
        self.given_max_delay = options.pop("max_delay", "auto")
        self.seed: int = options.pop("seed", 0)
        self.on_grid: bool = options.pop("on_grid", False)
        self.native_wiring: bool | None = options.pop("native_wiring", None)
        self.keeps_weights: bool = options.pop("keeps_weights", False)
        self.device_options = options
        self.populations: list[Population] = []
        self.projections: list[Projection] = []
        self.injectors: list[Injector] = []
        self.sources: list[Any] = []  # of currents
        self.id_counter = self.segment_counter = 0
        self.step = 0  # since the last reset
        self.origin = 0  # the session's step at that reset
        self.is_stale = False  # whether the network has changed in a way that no session can follow
        self._deployment: Deployment | None = None
        self._suspended: Suspended | None = None
        self.has_begun = False

    @property
    def t(self) -> float:
        return float(time_of(self.step, self.dt))

    @property
    def min_delay(self) -> float:
        if self.given_min_delay != "auto":
            return float(self.given_min_delay)
        return min((least for each in self.projections for least, _ in each.delay_range()), default=self.dt)

    @property
    def max_delay(self) -> float:
        if self.given_max_delay != "auto":
            return float(self.given_max_delay)
        return max((most for each in self.projections for _, most in each.delay_range()), default=self.dt)

    @property
    def session(self) -> Session | None:
        return None if self._deployment is None else self._deployment.session

    def tables(self) -> tuple[list[Table], list[list["Piece"]]]:
        """Those of the whole network, and each projection's pieces."""
        tables = [population.table() for population in self.populations]
        tables += [table for injector in self.injectors for table in injector.tables()]
        plans = [projection.plan() for projection in self.projections]
        share_out(piece.demand for plan in plans for piece in plan)
        return tables + [piece.take_table() for plan in plans for piece in plan], plans

    def deploy(self) -> Session:
        """Brings the device up to date with the script."""
        with self._in_the_scripts_terms():
            if self._deployment is None or self.is_stale or not self._update(self._deployment):
                self._deployment = self._deploy_afresh()
            for population in self.populations:
                population.has_changed = False
                population.write_initial_values(self._deployment.session)
        return self._deployment.session

    def _update(self, deployment: Deployment) -> bool:
        changed = (population.table() for population in self.populations if population.has_changed)
        return all(map(deployment.update, changed)) and all(each.fields.flush() for each in self.projections)

    def _deploy_afresh(self) -> Deployment:
        """The host holds the state meanwhile, so a network that is refused loses nothing."""
        if self._deployment is not None:
            for projection in self.projections:
                projection.fields.suspend()
            self._suspended, self._deployment = self._deployment.suspend(), None
        tables, plans = self.tables()
        deployment = Deployment(tables, self._suspended, self.seed, self.dt, self.device_options)
        for projection, plan in zip(self.projections, plans, strict=True):
            projection.fields.resume(deployment.session, plan)
        self._suspended, self.is_stale = None, False
        return deployment

    def close(self) -> None:
        """Frees the device for good. What was learnt on it can no longer be read."""
        if self._deployment is not None:
            self._deployment.session.close()

    def run_to(self, last: int) -> None:
        if self.origin + last >= LAST_STEP:
            raise ValueError(f"a simulation cannot pass {time_of(LAST_STEP - self.origin, self.dt):g} ms")
        self.running = True
        if not self.populations:
            self.step = max(self.step, last)
            self.origin, self.has_begun = -self.step, self.step > 0  # a session will begin at its step 0
            return
        while (known := min(each.draw_ahead() for each in self.populations)) < last:
            self._run_known(known)
        self._run_known(last)

    def _run_known(self, last: int) -> None:
        """Runs up to a step to which the host knows all the spikes that it sends."""
        session = self.deploy() if self.has_begun else self._begin()
        for injector in self.injectors:
            injector.start(session)
        recorders = [*(population.recorder for population in self.populations), *self.sources]
        width = sum(recorder.start(session) for recorder in recorders)
        while self.step < last:
            self._advance(
                session, min(last - self.step, _MOST_STEPS, _MOST_VALUES // (width + 1) + 1), recorders
            )

    def _begin(self) -> Session:
        """Spikes at time 0 need a step before it. Neurons sit that out, and then get their state back."""
        feeders = [each for each in self.populations if len(each.events(-1, 0))]
        if feeders:
            self._move_origin(self.origin + 1)
        try:
            session = self.deploy()
        except BaseException:
            self._move_origin(self.origin - bool(feeders))
            raise
        self.has_begun = True
        if feeders:
            names = tuple(f"{population.name}." for population in self.populations)
            state = session.raw_state()
            for population in self.populations:
                for variable, value in getattr(population.celltype, "silencer", {}).items():
                    session.set(f"{population.name}.{variable}", value)
            session.step(1, {each.name: each.events(-1, 0) for each in feeders})
            session.set_raw_state(
                {key: words for key, words in state.items() if key.startswith(names) and ":" not in key}
            )
            for population in feeders:
                population.recorder.take_listed_spikes(-1, 0)
        return session

    def _move_origin(self, origin: int) -> None:
        self.origin = origin
        for population in self.populations:
            population.has_changed = True

    def _advance(self, session: Session, steps: int, recorders: list[Any]) -> None:
        done = self.step
        feeders: list[Population | Injector] = [*self.populations, *self.injectors]
        inputs = {each.name: events for each in feeders if len(events := each.events(done, done + steps))}
        found = None
        with self._in_the_scripts_terms():
            try:
                found = session.step(steps, inputs)
            finally:  # Ctrl-C and an overflow keep the steps before them
                found = session.interrupted if found is None else found
                self.step = session.steps_done - self.origin
                for recorder in recorders if found is not None and self.step > done else ():
                    recorder.take(found, done, self.step)

    def reset(self) -> None:
        session = self.session
        if session is not None:
            session.reset()
        elif self._suspended is not None:
            self._suspended.state.clear()
        self._move_origin(self.origin + self.step)
        self.step, self.running, self.has_begun = 0, False, False
        self.segment_counter += 1
        for each in self.sources + self.populations + self.projections + self.injectors:
            each.rewind()

    @contextmanager
    def _in_the_scripts_terms(self) -> Iterator[None]:
        """Gives an error the labels of the script's objects, and a time in place of a step."""
        try:
            yield
        except InputError as error:
            labelled: list[Population | Projection] = [*self.populations, *self.projections]
            labels = {each.name: repr(each.label) for each in labelled}
            pattern = r"(?:populations\.|connections\.|')?\b(population\d+|projection\d+)[-#\d]*'?"
            message = re.sub(pattern, lambda found: labels.get(found[1], found[0]), str(error))
            if not isinstance(error, Overflow):
                raise InvalidParameterValueError(message) from error
            time = time_of(self.step + 1, self.dt)
            error.args = (re.sub(r"at step \d+", f"at {time} ms", message).partition(". To allow it")[0],)
            raise


state = State()
