// The built-in models in real units: ms, mV, nA, nF and uS. They share one library, which builds sooner than
// many.
#include "hodgkin_huxley.hpp"
#include "integrate_and_fire.hpp"
#include "izhikevich.hpp"
#include "sources.hpp"
#include "synapses.hpp"

using namespace standard;

RANVIER_PLUGIN(
    neuron<IfCurrDelta>("if_curr_delta", "Leaky integrate-and-fire in real units; weights are jumps in mV"),
    neuron<IfCurr<Exponential>>("if_curr_exp", "Leaky integrate-and-fire with exponential currents, in nA"),
    neuron<IfCurr<Alpha>>("if_curr_alpha", "Leaky integrate-and-fire with alpha currents, in nA"),
    neuron<IfCond<Pulse>>("if_cond_delta", "Leaky integrate-and-fire with pulses of conductance, in uS ms"),
    neuron<IfCond<Exponential>>("if_cond_exp",
                                "Leaky integrate-and-fire with exponential conductances, in uS"),
    neuron<IfCond<Alpha>>("if_cond_alpha", "Leaky integrate-and-fire with alpha conductances, in uS"),
    neuron<AdaptiveExponential<Exponential>>(
        "adex_cond_exp", "Adaptive exponential neuron with exponential conductances, in uS"),
    neuron<AdaptiveExponential<Alpha>>("adex_cond_alpha",
                                       "Adaptive exponential neuron with alpha conductances, in uS"),
    neuron<Izhikevich>("izhikevich_delta", "Izhikevich's neuron in real units; weights are jumps in mV"),
    neuron<HodgkinHuxley>("hh_cond_exp",
                          "Traub and Miles' Hodgkin-Huxley neuron with exponential conductances, in uS"),
    neuron<PoissonSource>("poisson_source", "Random spikes at a rate in Hz"),
    connection<StaticSynapses>("static_synapse", "Real weights and delays in ms, on any wiring rule"),
    connection<TsodyksMarkram>("tsodyks_markram", "Real weights with short-term depression and facilitation"),
    connection<PairStdp>("pair_stdp", "Real weights with STDP by the time of arrival"),
    connection<DcCurrent>("dc_current", "A steady current between two times"),
    connection<StepCurrent>("step_current", "A current that changes at given times"),
    connection<SineCurrent>("sine_current", "A sinusoidal current"),
    connection<NoiseCurrent>("noise_current", "A current of Gaussian noise"),
    connection<InputCurrent>("input_current", "A current that follows an input's payloads"))
