"""Takes the place of Lava's Runtime, behind `run`, `wait`, `pause`, `stop`, `Var.get` and `Var.set`."""

import atexit
import logging
import sys
import threading
import traceback
from functools import partial
from typing import Any

import numpy as np
from lava.magma.core.process.message_interface_enum import ActorType
from lava.magma.core.run_conditions import RunContinuous, RunSteps
from lava.magma.runtime.mgmt_token_enums import MGMT_COMMAND
from lava.magma.runtime.runtime import Runtime as LavaRuntime

from .._core import Error, InputError
from . import variables
from .channels import Array
from .device import Device
from .graph import Graph, Node
from .host import Halt, Host
from .lockstep import Deadlock, Ended, Lockstep
from .placement import describe_host, place
from .sessions import Settings

log = logging.getLogger("ranvier")


class Runtime(LavaRuntime):  # type: ignore[misc]
    def __init__(self, executable: Any, settings: Settings, loglevel: int) -> None:
        super().__init__(executable, ActorType.MultiProcessing, loglevel)
        self._settings = settings
        self._driver: threading.Thread | None = None  # of a run that does not block
        self._is_started: bool = False
        self._is_running: bool = False
        self.num_steps: int = 0
        self.has_stopped = False

    def initialize(self, node_cfg_idx: int = 0) -> None:
        self._lockstep = Lockstep()
        self._other_stream: Any = np.random.get_state()
        self._has_hosts_stream = True
        try:
            graph = Graph(self._executable, self._lockstep)
        finally:
            self._use_stream(of_host=False)
        place(graph)
        self.device = Device(graph, self._lockstep, self._settings)
        self.host = Host(graph, self._lockstep, self.device)
        self._vars = {var.id: (node, var) for node in graph.nodes for var in node.process.vars.members}
        self._is_initialized = True
        atexit.register(self.stop)  # while the threads can still be ended

    def _use_stream(self, of_host: bool) -> None:
        """Lava forks its processes, so their draws from numpy.random are apart from the script's."""
        if of_host != self._has_hosts_stream:
            self._has_hosts_stream, state = of_host, np.random.get_state()
            np.random.set_state(self._other_stream)
            self._other_stream = state

    def start(self, run_condition: Any) -> None:
        if self.has_stopped or not self._is_initialized:
            raise RuntimeError("the run has stopped, and cannot go on; build the processes anew")
        if not isinstance(run_condition, RunSteps | RunContinuous):
            raise ValueError(f"the run condition is {run_condition!r}, and must be RunSteps or RunContinuous")
        if self._is_running and self.num_steps == sys.maxsize:
            raise RuntimeError("a continuous run is going on; call pause() first")
        self.wait()
        if self.host.nodes and not self._is_started:
            log.warning("%s", describe_host(self.host.nodes))
        self.num_steps = getattr(run_condition, "num_steps", sys.maxsize)
        self._is_started = self._is_running = True
        self.host.halt = Halt.NONE
        self._use_stream(of_host=bool(self.host.nodes))
        self.host.start_async(int(self.num_steps))
        if run_condition.blocking:
            self._drive(int(self.num_steps))
            self.wait()
        else:
            self._driver = threading.Thread(
                target=self._drive, args=[int(self.num_steps)], name="ranvier.lava run", daemon=True
            )
            self._driver.start()

    def _drive(self, steps: int) -> None:
        host, device = self.host, self.device
        end = device.horizon = device.time + steps
        try:
            with self._lockstep:
                if host.in_lockstep or device.talks_to_host:
                    while device.time < end and not host.halt:
                        device.time += 1
                        host.step()
                elif device.nodes:
                    while device.time < end and not host.halt:
                        device.run_slice()
                if not host.errors:
                    device.catch_up()
                    host.serve_references()
        except Ended:
            pass
        except BaseException as error:
            self._lockstep.end(error)

    def _join(self) -> None:
        if self._driver is not None:
            self._driver.join()
            self._driver = None

    def wait(self) -> None:
        if not self._is_running:
            return
        self._join()
        self.host.wait_for_async()
        self._finish_run()

    def pause(self) -> None:
        if not self._is_running:
            return
        self.host.ask(Halt.PAUSE)
        self._join()
        self._finish_run()

    def _finish_run(self) -> None:
        if self.host.halt == Halt.STOP or self._lockstep.has_ended:
            failure = self._lockstep.failure
            self.stop()
            if failure is not None:
                raise failure
        elif self.host.halt == Halt.PAUSE:
            self.host.command(MGMT_COMMAND.PAUSE)
        self.host.let_script_read(stops=False)
        self._use_stream(of_host=False)
        self._is_running = False

    def stop(self) -> None:
        if self.has_stopped or not self._is_initialized:
            return
        self.has_stopped = True
        atexit.unregister(self.stop)
        self.host.ask(Halt.STOP)
        self._lockstep.give_up()
        self._join()
        self.host.let_script_read(stops=True)
        self._is_started = self._is_running = False
        try:
            self.host.command(MGMT_COMMAND.STOP)
        finally:
            self._use_stream(of_host=False)
            self.device.close()
            for node in (*self.host.nodes, *self.device.nodes):  # Lava keeps each process for ever
                node.model = None
        self._raise_errors()

    def _raise_errors(self) -> None:
        errors, failure = self.host.errors, self._lockstep.failure
        for _, error in errors:
            if isinstance(error, Error):
                raise error
        if errors:  # in Lava's words, which scripts may look for
            said = [f"{node}: {''.join(traceback.format_exception_only(each))}" for node, each in errors]
            raise RuntimeError(f"{len(errors)} Exception(s) occurred.\n{''.join(said)}") from errors[0][1]
        if failure is not None and not isinstance(failure, Deadlock):  # which `stop` itself may have caused
            raise failure

    def _find(self, var_id: int) -> tuple[Node, Any]:
        if not self._is_started:
            raise RuntimeError("Runtime has not started")
        if var_id not in self._vars:
            self.stop()
            raise AssertionError(f"the Var {var_id} belongs to no process that runs; is it an alias of one?")
        return self._vars[var_id]

    def get_var(self, var_id: int, idx: Any = None) -> Array | None:
        if self._is_running:
            log.warning("Var.get gives None during a run; call wait() or pause() first")
            return None
        node, var = self._find(var_id)
        self.device.read(node, var.name)
        values = variables.read(node.model, var)
        return values[idx] if idx else values

    def set_var(self, var_id: int, value: Array, idx: Any = None) -> None:
        node, var = self._find(var_id)
        if self._is_running:  # Lava drops the write
            raise InputError(
                f"'{var.name}' of {node} cannot be set during a run; call wait() or pause() first"
            )
        if node.is_async:
            raise RuntimeError(f"'{var.name}' of {node} cannot be set, since its model is asynchronous")
        self.device.write(node, var.name, partial(_set, node.model, var, value[idx] if idx else value))


def _set(model: Any, var: Any, value: Array) -> None:
    variables.write(model, var, np.asarray(value))
    model.on_var_update()
