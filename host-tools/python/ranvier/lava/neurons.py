"""The neurons of Lava's library, each as the step of a model.

A step gets a namespace `n` with the input ports' values, the states, the parameters and the constants, under
the names that Lava's model has. It sets the states and the output ports.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from lava.proc.atrlif import models as atrlif
from lava.proc.clp.id_broadcast.models import IdBroadcastModel
from lava.proc.clp.novelty_detector.models import PyNoveltyDetectorModel
from lava.proc.clp.nsm.models import PyAllocatorModel, PyReadoutModel
from lava.proc.clp.prototype_lif.models import PrototypeLIFBitAcc
from lava.proc.graded import models as graded
from lava.proc.io.encoder import PyDeltaEncoderModelDense
from lava.proc.lif import models as lif
from lava.proc.prodneuron.models import PyProdNeuronModelFixed
from lava.proc.receiver.models import ReceiverModel
from lava.proc.resfire.models import PyRFZeroModelFixed
from lava.proc.rf import models as rf
from lava.proc.rf_iz import models as rf_iz
from lava.proc.s4d import models as s4d
from lava.proc.sdn import models as sdn
from lava.proc.sdn.process import ActivationMode
from lava.proc.spiker.models import SpikerModel

from .. import models as rm
from .arithmetic import clip_voltage, decay, limbs, times_double, wrap_current
from .signals import Kind

Update = Callable[[Any], None]


@dataclass(frozen=True)
class Dynamics:
    """Each text lists names. A state or a parameter NAME_imag is the imaginary part of Lava's NAME, and
    NAME_is_wide says whether that has 64 bits.
    """

    update: Update
    number: type
    inputs: str = "a_in"
    outputs: str = "s_out"  # the first is the population's spikes
    kind: Kind = Kind.BINARY  # of the first
    states: str = ""
    parameters: str = ""
    constants: str = ""  # which shape the program
    integers: str = ""  # states that are integers in a real model
    summed: str = ""  # real states with a NAME_remainder, which keeps what rounding drops from their sums
    derive: Update | None = None  # computes parameters in Lava's model, as its next step would
    allows_infinity: bool = False
    truncates: bool = False  # the reals that an integer model gets; the others take only whole ones
    sends_first: bool = False  # what it sends does not depend on what it gets in the same step


DYNAMICS: dict[type, Dynamics] = {}


def _steps(number: type, *classes: type, **members: Any) -> Callable[[Update], Update]:
    def register(update: Update) -> Update:
        DYNAMICS.update(dict.fromkeys(classes, Dynamics(update, number, **members)))
        return update

    return register


def _both(real: tuple[type, ...], fixed: tuple[type, ...], **members: str) -> Callable[[Update], Update]:
    """For a graded model whose two forms have the same equations."""

    def register(update: Update) -> Update:
        _steps(float, *real, kind=Kind.REAL, **members)(update)
        return _steps(int, *fixed, kind=Kind.INTEGER, **members)(update)

    return register


# Leaky integrate-and-fire


def _scale_keys(model: Any) -> None:
    model.scale_bias()
    if not model.isthrscaled:
        model.scale_threshold()


def _real_lif(*classes: type, thresholds: str = "vth", **members: Any) -> Callable[[Update], Update]:
    parameters = f"du dv bias_mant {thresholds}"
    return _steps(float, *classes, **{"states": "u v", **members}, parameters=parameters, summed="v")


def _fixed_lif(
    *classes: type, thresholds: str = "effective_vth", **members: Any
) -> Callable[[Update], Update]:
    parameters = f"du dv effective_bias {thresholds}"
    return _steps(int, *classes, **{"states": "u v", **members}, parameters=parameters, derive=_scale_keys)


def _charge_real(n: Any, is_open: Any = True) -> None:
    """Without the remainder, ten steps of 0.1 would pass a threshold of 1, which in Lava they do not."""
    n.u = n.u - n.u * n.du + n.a_in
    kept, owed = n.v - n.v * n.dv, n.u + n.bias_mant + n.v_remainder
    total = kept + owed
    n.v, n.v_remainder = rm.where(is_open, total, n.v), rm.where(is_open, owed - (total - kept), 0.0)


def _add_activation(n: Any, current: Any) -> Any:
    """Lava shifts it in its port's type, which is narrow if its senders' types are, and adds in 32 bits."""
    if n.dtypes["a_in"].kind == "f":
        return wrap_current(current + (n.a_in << 6))
    shifted = rm.wrap(n.a_in << 6, min(8 * n.dtypes["a_in"].itemsize, 32))
    return wrap_current(rm.wrap(rm.fit(current) + shifted, 32))


def _charge_fixed(n: Any) -> None:
    n.u = _add_activation(n, decay(n.u, 4095 - n.du))
    n.v = clip_voltage(decay(n.v, 4096 - n.dv) + n.u + n.effective_bias)


def _clear_voltage(n: Any, condition: Any) -> None:
    n.v = rm.where(condition, 0, n.v)
    if hasattr(n, "v_remainder"):
        n.v_remainder = rm.where(condition, 0, n.v_remainder)


def _fire(n: Any, spikes: Any) -> None:
    n.s_out = spikes
    _clear_voltage(n, spikes != 0)


def _clear_when_due(n: Any) -> None:
    is_due = n.position(n.reset_interval) == n.reset_offset
    n.u = rm.where(is_due, 0, n.u)
    _clear_voltage(n, is_due)


@_real_lif(lif.PyLifModelFloat, lif.PyLearningLifModelFloat)
def _lif_real(n: Any) -> None:
    _charge_real(n)
    _fire(n, n.v > n.vth)


@_fixed_lif(lif.PyLifModelBitAcc, lif.PyLearningLIFModelFixed)
def _lif_fixed(n: Any) -> None:
    _charge_fixed(n)
    _fire(n, n.v > n.effective_vth)


@_real_lif(lif.PyTernLifModelFloat, thresholds="vth_hi vth_lo", kind=Kind.INTEGER)
def _ternary_real(n: Any) -> None:
    _charge_real(n)
    _fire(n, (n.v > n.vth_hi) - (n.v < n.vth_lo))


@_fixed_lif(lif.PyTernLifModelFixed, thresholds="effective_vth_hi effective_vth_lo", kind=Kind.INTEGER)
def _ternary_fixed(n: Any) -> None:
    _charge_fixed(n)
    _fire(n, (n.v > n.effective_vth_hi) - (n.v < n.effective_vth_lo))


@_real_lif(lif.PyLifResetModelFloat, constants="reset_interval reset_offset")
def _resetting_real(n: Any) -> None:
    _clear_when_due(n)
    _lif_real(n)


@_fixed_lif(lif.PyLifResetModelBitAcc, constants="reset_interval reset_offset")
def _resetting_fixed(n: Any) -> None:
    _clear_when_due(n)
    _lif_fixed(n)


@_real_lif(
    lif.PyLifRefractoryModelFloat,
    states="u v refractory_period_end",
    integers="refractory_period_end",
    constants="refractory_period",
)
def _refractory(n: Any) -> None:
    time = n.time()
    _charge_real(n, n.refractory_period_end < time)
    _fire(n, n.v > n.vth)
    n.refractory_period_end = rm.where(n.s_out, time + int(n.refractory_period), n.refractory_period_end)


def _adapt(n: Any) -> None:
    n.s = n.s_out = n.v - n.r >= n.theta
    n.r = rm.where(n.s, n.r + 2 * n.theta, n.r)
    n.theta = rm.where(n.s, n.theta + n.theta_step, n.theta)


@_steps(
    float,
    atrlif.PyATRLIFModelFloat,
    states="i v theta r s",
    integers="s",
    parameters="delta_i delta_v delta_theta delta_r theta_0 theta_step bias_mant",
)
def _adaptive_real(n: Any) -> None:
    n.i = n.i - n.delta_i * n.i + n.a_in
    n.v = n.v - n.delta_v * n.v + n.i + n.bias_mant
    n.theta = n.theta - n.delta_theta * (n.theta - n.theta_0)
    n.r = n.r - n.delta_r * n.r
    _adapt(n)


def _scale_adaptive_keys(model: Any) -> None:
    _scale_keys(model)
    for name in ("v", "theta", "r"):
        setattr(model, f"kept_{name}", np.trunc(4096 - np.asarray(getattr(model, f"delta_{name}")) * 4096))
    kept = (4096 - (np.asarray(model.delta_i) * 4096 + 1)) / 4096  # Lava does not round this one
    model.kept_i_sign, (model.kept_i_high, model.kept_i_low) = np.sign(kept), limbs(abs(kept))


@_steps(
    int,
    atrlif.PyATRLIFModelFixed,
    states="i v theta r s",
    parameters="kept_i_sign kept_i_high kept_i_low kept_v kept_theta kept_r "
    "theta_0 theta_step effective_bias",
    derive=_scale_adaptive_keys,
)
def _adaptive_fixed(n: Any) -> None:
    n.i = _add_activation(n, n.kept_i_sign * times_double(n.i, n.kept_i_high, n.kept_i_low))
    n.v = clip_voltage(decay(n.v, n.kept_v) + n.i + n.effective_bias)
    n.theta = decay(n.theta - n.theta_0, n.kept_theta) + n.theta_0
    n.r = decay(n.r, n.kept_r)
    _adapt(n)


# Resonators

_RESONATOR = {"inputs": "a_real_in a_imag_in", "states": "real imag", "parameters": "sin_decay cos_decay vth"}


def _turn(n: Any) -> tuple[Any, Any]:
    if n.real.dtype is float:
        return (
            n.cos_decay * n.real - n.sin_decay * n.imag + n.a_real_in,
            n.sin_decay * n.real + n.cos_decay * n.imag + n.a_imag_in,
        )

    def times(factor: Any, x: Any) -> Any:
        return rm.scale(x, factor, n.decay_bits, rounding="toward_zero")

    return (
        clip_voltage(times(n.cos_decay, n.real) - times(n.sin_decay, n.imag) + (n.a_real_in << n.state_exp)),
        clip_voltage(times(n.sin_decay, n.real) + times(n.cos_decay, n.imag) + (n.a_imag_in << n.state_exp)),
    )


@_steps(float, rf.PyRFModelFloat, **_RESONATOR)
@_steps(int, rf.PyRFModelFixed, **_RESONATOR, constants="decay_bits state_exp")
def _resonator(n: Any) -> None:
    real, imag = _turn(n)
    n.s_out = (real >= n.vth) & (imag >= 0) & (n.imag < 0)
    n.real, n.imag = real, imag


@_steps(float, rf_iz.PyRF_IZModelFloat, **_RESONATOR)
@_steps(int, rf_iz.PyRF_IZModelFixed, **_RESONATOR, constants="decay_bits state_exp")
def _izhikevich_resonator(n: Any) -> None:
    real, imag = _turn(n)
    n.s_out = imag >= n.vth
    n.real = rm.where(n.s_out, 0, real)
    n.imag = rm.where(n.s_out, n.vth - (1e-5 if imag.dtype is float else 1), imag)


def _shifted_product(a: Any, b: Any, shift: int, is_wide: Any) -> Any:
    """It wraps before the shift, unless Lava computes it in 64 bits."""
    return rm.where(is_wide, rm.scale(a, b, shift, rounding="down"), rm.wrap(a * b, 32) >> shift)


@_steps(
    int,
    PyRFZeroModelFixed,
    inputs="u_in v_in",
    kind=Kind.INTEGER,
    states="u v u_is_wide v_is_wide",
    parameters="lct lst uth lct_is_wide lst_is_wide",
)
def _zero_crossing_resonator(n: Any) -> None:
    """A sender or a RefPort can give one state 64 bits, which then spread to the other."""

    def times(state: str, factor: str) -> Any:
        is_wide = (getattr(n, f"{state}_is_wide") | getattr(n, f"{factor}_is_wide")) != 0
        return _shifted_product(getattr(n, state), getattr(n, factor), 15, is_wide)

    u = times("u", "lct") - times("v", "lst") + n.u_in
    v = times("v", "lct") + times("u", "lst") + n.v_in
    n.s_out = rm.where((u > n.uth) & (v >= 0) & (n.v < 0), u, 0)
    is_wide = n.u_is_wide | n.v_is_wide | n.lct_is_wide | n.lst_is_wide
    n.u, n.u_is_wide = u, is_wide | int(n.dtypes["u_in"].itemsize == 8)
    n.v, n.v_is_wide = v, is_wide | int(n.dtypes["v_in"].itemsize == 8)


# Sigma-delta and state-space models


def _send_change(n: Any, act: Any) -> None:
    delta = act - n.act + n.residue
    if n.cum_error:
        sent = rm.where(abs(n.error + delta) >= n.vth, delta, 0)
        n.error = rm.where(sent != 0, 0, n.error + delta)
    else:
        sent = rm.where(abs(delta) >= n.vth, delta, 0)
    n.residue, n.act = delta - sent, act
    n.s_out = sent if sent.dtype is float else sent >> n.state_exp


@_both((sdn.PySigmaModelFloat,), (sdn.PySigmaModelFixed,), states="sigma")
def _sigma(n: Any) -> None:
    n.sigma = n.s_out = n.a_in + n.sigma


@_both(
    (sdn.PyDeltaModelFloat,),
    (sdn.PyDeltaModelFixed,),
    states="act residue error",
    parameters="vth",
    constants="cum_error spike_exp state_exp",
)
def _delta(n: Any) -> None:
    _send_change(n, n.a_in if n.a_in.dtype is float else n.a_in << (n.spike_exp + n.state_exp))


@_both(
    (sdn.PySigmaDeltaModelFloat,),
    (sdn.PySigmaDeltaModelFixed,),
    states="sigma act residue error",
    parameters="vth bias",
    constants="cum_error state_exp act_mode",
)
def _sigma_delta(n: Any) -> None:
    n.sigma = n.a_in + n.sigma
    act = n.sigma + n.bias
    _send_change(n, rm.maximum(act, 0) if ActivationMode(n.act_mode) == ActivationMode.RELU else act)


@_steps(
    int,
    PyDeltaEncoderModelDense,
    kind=Kind.INTEGER,
    states="act residue s_out_buf",
    parameters="vth a_min a_max",
    constants="spike_exp",
    truncates=True,
    sends_first=True,
)
def _delta_encoder(n: Any) -> None:
    act = n.a_in << n.spike_exp
    delta = act - n.act + n.residue
    sent = rm.where(abs(delta) >= n.vth, delta, 0)
    sent = rm.where(n.a_max > 0, rm.minimum(rm.maximum(sent, n.a_min), n.a_max), sent)
    n.s_out, n.s_out_buf, n.residue, n.act = n.s_out_buf, sent, delta - sent, act


@_steps(
    float,
    s4d.PySigmaS4dDeltaModelFloat,
    kind=Kind.REAL,
    states="sigma act residue error s4_state",
    parameters="vth a b c",
    constants="cum_error",
)
def _sigma_s4d_delta(n: Any) -> None:
    n.sigma = n.a_in + n.sigma
    n.s4_state = n.s4_state * n.a + n.sigma * n.b
    _send_change(n, n.c * n.s4_state * 2)


@_steps(
    float,
    s4d.S4dModel,
    kind=Kind.REAL,
    states="s4_state s4_state_imag",
    parameters="a a_imag b b_imag c c_imag",
)
def _s4d(n: Any) -> None:
    n.s4_state, n.s4_state_imag = (
        n.s4_state * n.a - n.s4_state_imag * n.a_imag + n.a_in * n.b,
        n.s4_state * n.a_imag + n.s4_state_imag * n.a + n.a_in * n.b_imag,
    )
    n.s_out = (n.c * n.s4_state - n.c_imag * n.s4_state_imag) * 2


# Graded vectors


@_steps(int, graded.PyGradedVecModelFixed, kind=Kind.INTEGER, states="v", parameters="vth")
def _graded(n: Any) -> None:
    n.s_out, n.v = rm.where(abs(n.v + n.a_in) > n.vth, n.v + n.a_in, 0), 0


@_steps(int, graded.PyGradedReluVecModelFixed, kind=Kind.INTEGER, states="v", parameters="vth")
def _rectified(n: Any) -> None:
    n.s_out, n.v = rm.where(n.v + n.a_in > n.vth, n.v + n.a_in, 0), 0


@_steps(
    int, PyProdNeuronModelFixed, inputs="a_in1 a_in2", kind=Kind.INTEGER, parameters="vth", constants="exp"
)
def _product(n: Any) -> None:
    product = _shifted_product(n.a_in1, n.a_in2, n.exp, np.result_type(*n.dtypes.values()).itemsize == 8)
    n.s_out = rm.where(abs(product) > n.vth, product, 0)


@_steps(
    int,
    graded.NormVecDelayModel,
    inputs="a_in1 a_in2",
    outputs="s_out s2_out",
    kind=Kind.INTEGER,
    states="v v2",
    parameters="vth",
)
def _normalising(n: Any) -> None:
    square = n.a_in1 * n.a_in1
    n.s2_out = square if n.dtypes["a_in1"].kind == "f" else rm.wrap(square, 32)  # as its channel does
    n.v2, n.v = n.v, n.a_in1
    n.s_out = rm.where(abs(n.v2 * n.a_in2) > n.vth, n.v2 * n.a_in2, 0)


@_steps(float, graded.InvSqrtModelFloat, kind=Kind.REAL, allows_infinity=True)
def _inverse_root_real(n: Any) -> None:
    n.s_out = 1 / rm.sqrt(n.a_in)


@_steps(int, graded.InvSqrtModelFP, kind=Kind.INTEGER)
def _inverse_root_fixed(n: Any) -> None:
    """Goldschmidt's iteration, from Lava's estimate for the place of the leading bit."""

    def times(a: Any, b: Any) -> Any:
        return rm.scale(a, b, 13, rounding="down")

    estimates = graded.make_fpinv_table(12).tolist()
    rest, factor = n.a_in, estimates[23]
    for bit in range(1, 31):
        factor = rm.where(rest >= 2**bit, estimates[23 - bit], factor)
    root = factor >> 1
    for _ in range(5):
        rest = times(times(rest, factor), factor)
        factor = (3 << 12) - rest
        root = times(root, factor)
    n.s_out = rm.where(n.a_in != 0, root, 0)


@_steps(int, SpikerModel, inputs="", kind=Kind.INTEGER, states="counter", parameters="rate payload")
def _spiker(n: Any) -> None:
    is_due = n.counter == n.rate
    n.s_out, n.counter = rm.where(is_due, n.payload, 0), rm.where(is_due, 1, n.counter + 1)


@_steps(int, ReceiverModel, outputs="", states="payload", truncates=True)
def _receiver(n: Any) -> None:
    n.payload = n.a_in


# Continually Learning Prototypes


@_steps(int, IdBroadcastModel, kind=Kind.INTEGER, states="val", truncates=True)
def _broadcast(n: Any) -> None:
    n.val = n.s_out = n.a_in


@_fixed_lif(
    PrototypeLIFBitAcc,
    inputs="a_in a_third_factor_in reset_in",
    outputs="s_out s_out_bap s_out_y1",
    states="u v y1",
)
def _prototype(n: Any) -> None:
    _charge_fixed(n)
    n.u, n.v = rm.where(n.reset_in > 0, 0, n.u), rm.where(n.reset_in > 0, 0, n.v)
    named = n.lanes.sum_of(rm.where(n.lanes.index == 0, n.a_third_factor_in, 0))  # from 1, or 0 for none
    n.s_out_bap = (named != 0) & (n.lanes.index == rm.where(named < 0, named + n.size, named) - 1)
    n.y1 = n.s_out_y1 = rm.where(named != 0, n.s_out_bap * 127, n.y1)
    _fire(n, rm.where(named != 0, n.s_out_bap, n.v > n.effective_vth))


@_steps(
    int,
    PyNoveltyDetectorModel,
    inputs="input_aval_in output_aval_in",
    outputs="novelty_detected_out",
    states="waiting t_passed",
    parameters="t_wait",
)
def _novelty_detector(n: Any) -> None:
    has_input, is_answered = n.input_aval_in != 0, n.output_aval_in != 0
    passed = rm.where(has_input, 0, n.t_passed)
    n.novelty_detected_out = ~is_answered & (passed > n.t_wait)
    ends = is_answered | n.novelty_detected_out
    n.waiting = (has_input | (n.waiting != 0)) & ~ends
    n.t_passed = rm.where(ends, 0, passed) + n.waiting


@_steps(
    int,
    PyAllocatorModel,
    inputs="trigger_in",
    outputs="allocate_out",
    kind=Kind.INTEGER,
    states="next_alloc_id",
)
def _allocator(n: Any) -> None:
    n.allocate_out = rm.where(n.trigger_in != 0, n.next_alloc_id, 0)
    n.next_alloc_id = n.next_alloc_id + (n.trigger_in != 0)


@_steps(
    int,
    PyReadoutModel,
    inputs="inference_in label_in",
    outputs="user_output feedback trigger_alloc",
    kind=Kind.INTEGER,
    states="proto_labels last_winner_id",
)
def _readout(n: Any) -> None:
    """It has a neuron for each prototype. All get the label, and all send the same."""
    winner = n.lanes.min_of(rm.where(n.inference_in != 0, n.lanes.index, n.size))
    has_winner = winner < n.size
    n.last_winner_id = rm.where(has_winner, winner, n.last_winner_id)
    is_last = n.lanes.index == n.last_winner_id
    labels = rm.where(has_winner & is_last & (n.proto_labels == 0), -(winner + 1), n.proto_labels)
    label = n.lanes.sum_of(rm.where(is_last, labels, 0))
    is_judged, is_named = (n.label_in != 0) & (label > 0), (n.label_in != 0) & (label < 0)
    n.proto_labels = rm.where(is_named & is_last, n.label_in, labels)
    n.user_output = rm.where(is_named, n.label_in, rm.where(has_winner, label, 0))
    n.trigger_alloc = is_judged & (label != n.label_in)
    n.feedback = is_judged - 2 * n.trigger_alloc
