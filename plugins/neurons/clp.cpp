// The neurons of CLP, a continual learner that keeps prototypes of what it has seen. docs/guides/clp.md
// follows a sample through them.
#include <ranvier/keys.hpp>
#include <ranvier/neuron.hpp>

using namespace ranvier;

namespace {

constexpr int unit_bits = 14;
constexpr int unit = 1 << unit_bits;  // 1.0 in `keep` and `take`, which clp_rule reads

// An integer square root, by four iterations of Newton's method.
Value root(Value square, Value guess) {
  for (int round = 0; round < 4; ++round) guess = (guess + square / guess) >> 1;
  return guess;
}

struct Feature : Neuron {
  NeuronParam length_guess{
      this,
      "length_guess",
      {.min = 16,
       .max = 46340,
       .fallback = 4096,
       .doc = "Rough length of size * (a sample less its mean); the default suits 64 values of 0..16"}};
  Dendrite a_in{this, "a_in"};

  Feature() { checks_overflow = true; }

  void step(Step& s) const override {
    const Value centred = static_cast<int>(population.size()) * a_in - s.sum_of(a_in);
    const Value length = root(s.sum_of(centred * centred), length_guess);
    s.emit(sign(centred) * min((256 * abs(centred) + (length >> 1)) / length, 127));
  }
};

struct Prototype : Neuron {
  NeuronLive threshold{
      this, "threshold", {.fallback = 52429, .doc = "Least match that is sure; 65536 is a perfect one"}};
  State label{this, "class", Unsigned{31}, Kept::learnt};
  State good{this, "good", Unsigned{31}, Kept::learnt};
  State won{this, "won", Unsigned{1}};
  State m{this, "m"};
  State keep{this, "keep"};
  State take{this, "take"};
  Dendrite match{this, "match"};
  Dendrite verdict{this, "verdict"};
  Dendrite grant{this, "grant"};

  Prototype() { checks_overflow = true; }

  void step(Step& s) const override {
    answer(s);
    adapt(s);
    allocate(s);
  }

  void answer(Step& s) const {
    const Mask shown = s.max_of(abs(match)) > 0;
    const Mask nearest = s.top(1, match, label > 0);
    s.set(won, select(shown, nearest.bit(), won));
    s.set(m, select(shown, match, m));
    s.emit(select(shown && nearest, select(match >= threshold, label, -label), 0));
  }

  // Moves the winning prototype toward the sample if it was right, and away if it was wrong. The rate falls
  // as `good` rises, and the weights keep unit length.
  void adapt(Step& s) const {
    const Mask judged = won != 0 && verdict != 0;
    const Value rate = 2 * unit / max(good, 2);
    const Value square = max(unit + verdict * ((rate * (m >> 2)) >> 13) + ((rate * rate) >> unit_bits), 1024);
    const Value length = root(square << unit_bits, unit);
    s.set(keep, select(judged, unit * unit / length, unit));
    s.set(take, select(judged, verdict * ((rate << unit_bits) / length), 0));
    s.set(good, select(judged, max(good + select(verdict > 0, 2, -1), 1), good));
  }

  // Allocates the prototype with the lowest `good`. A free prototype has 0, so it is taken first.
  void allocate(Step& s) const {
    const Mask chosen = grant != 0 && s.top(1, -good);
    s.set(label, select(chosen, grant, label));
    s.set(good, select(chosen, 2, good));
    s.set(keep, select(chosen, 0, keep));
    s.set(take, select(chosen, unit, take));
  }
};

struct Judge : Neuron {
  Dendrite guess{this, "guess"};
  Dendrite truth{this, "truth"};

  void check(Check& c) const override {
    if (population.size() != 2) {
      c.fail("a clp_judge has 2 neurons, but its shape gives {}", population.size());
    }
  }

  void step(Step& s) const override {
    const Mask right = guess == truth;
    const Value verdict = select(right, 1, select(guess > 0, -1, 0));
    const Value request = select(right, 0, truth);
    s.emit(select(truth != 0, select(s.index() == 0, verdict, request), 0));
  }
};

struct Allocator : Neuron {
  NeuronParam capacity{this, "capacity", {.min = 1, .doc = "Number of prototypes"}};
  LiveFlag recycle{
      this, "recycle", {.fallback = false, .doc = "A full pool gives up its least proven prototype"}};
  State used{this, "used", Unsigned{31}, Kept::counter};
  State overflow{this, "overflow", Unsigned{31}, Kept::counter};
  Dendrite a_in{this, "a_in"};

  Allocator() { checks_overflow = true; }

  void step(Step& s) const override {
    const Mask asked = a_in != 0;
    const Mask room = used < capacity;
    s.set(used, used + (asked && room).bit());
    s.set(overflow, overflow + (asked && !room).bit());
    s.emit(select(room || recycle != 0, a_in, 0));
  }
};

}  // namespace

RANVIER_PLUGIN(neuron<Feature>("clp_feature", "Takes the mean from a sample and scales it to length 256"),
               neuron<Prototype>("clp_prototype",
                                 "Answers with the class of the nearest prototype, and steers learning"),
               neuron<Judge>("clp_judge",
                             "Neuron 0 says whether a guess was right; neuron 1 asks for a new prototype"),
               neuron<Allocator>("clp_allocator", "Grants prototypes while there are free ones"))
