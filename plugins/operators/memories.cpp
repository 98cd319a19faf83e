// Memories: one that superposes hashed symbols, and one that keeps what was seen and where.
#include "kernels/memories.hpp"
#include "shared.hpp"

using namespace ranvier;
using namespace ranvier::operators;

namespace {

struct HashMemory : Operator {
  Param size{this, "size", {.min = 1, .max = 1 << 24, .fallback = 2048, .doc = "Cells"}};
  Param symbol_size{this, "symbol_size", {.min = 1, .fallback = 64, .doc = "Values of one symbol"}};
  Real decay{this, "decay", real(1, "Multiplies the memory in each step")};
  Real gain{this, "gain", real(1, "Multiplies the values")};
  Text mode{this,
            "mode",
            {.choices = "add|subtract|replace", .fallback = "add", .doc = "What values do to their cells"}};
  Flag normalize{
      this, "normalize", {.fallback = false, .doc = "Then make each symbol's cells a unit vector"}};
  Array<double> initial{this, "initial", real({}, "The memory before step 1, [size]; default zeros")};
  Flag random_init{this, "random_init", {.fallback = false, .doc = "Start from a Gaussian unit vector"}};

  void plan(const Plan& p) const override {
    const std::vector<Operand> x = p.operands(2, 2, "values and indices");
    require_as_many(p, x[0], x[1]);
    if (x[0].size() % *symbol_size != 0)
      p.fail(symbol_size, "it is {}, but {}, which is no multiple of that", *symbol_size, x[0]);
    if (*decay > 1) p.warn(decay, "it is {}, which is above 1, so the memory grows without bound", *decay);
    if (initial.given() && *random_init)
      p.fail(random_init, "it takes the place of 'initial'; give only one");
    if (initial.given() && lengths_of(initial) != lengths(*size))
      p.fail(initial, "its shape is {}, but 'size' is {}", initial.shape(), *size);
    std::vector<double> drawn = gaussian(draw(), 0, *random_init ? *size : 0);
    make_unit(drawn);
    const Floats out =
        p.field("out", lengths(*size), Lasts::learnt,
                *random_init ? std::vector<float>(drawn.begin(), drawn.end()) : floats(initial));
    if (*decay != 1) primitives::polynomial(p, out, {0, *decay}, out);
    primitives::scatter(p, mode.choice<Scattering>(), x[0], x[1], out, *gain, *normalize ? *symbol_size : 0);
  }
};

const Module kernels{
    "memories",
    {entry<&choose>("choose"), entry<&store>("store"), entry<&sight>("sight"), entry<&to_front>("to_front")}};

struct WorkingMemory : Operator {
  Param capacity{this, "capacity", {.min = 1, .max = 1 << 20, .fallback = 90, .doc = "Slots"}};
  Real threshold{this, "threshold", real(0.6, "A sighting that costs less joins a slot")};
  Real position_weight{this, "position_weight", real(0.2, "The cost of a unit of distance")};
  Real rate{this,
            "rate",
            {.min = 0, .max = 1, .fallback = 0.08, .doc = "How far a descriptor moves toward a sighting"}};
  Param blind_steps{this,
                    "blind_steps",
                    {.min = 0, .fallback = 20, .doc = "Steps without positions after an event below 0"}};
  Flag recent_first{this, "recent_first", {.fallback = true, .doc = "Move the slot that was seen to row 0"}};
  Flag learn{this, "learn", {.fallback = true, .doc = "Off: no slot is added and no descriptor changes"}};
  Array<double> descriptors{this, "descriptors", real({}, "Of the first slots, [n, D]")};
  Array<double> positions{this, "positions", real({}, "Of those slots, [n, P]")};

  [[nodiscard]] Floats preloaded(const Plan& p, const char* name, const Array<double>& given,
                                 const Operand& x) const {
    if (given.given() && lengths_of(given) != Lengths{descriptors.shape()[0], x.shape().size()})
      p.fail(given, "its shape is {}, but there are {} descriptors and {}", given.shape(),
             descriptors.shape()[0], x);
    std::vector<float> rows = floats(given);
    if (given.given() && 1LL * *capacity * x.size() <= longest)
      rows.resize(std::size_t{1} * *capacity * x.size());
    return p.field(name, lengths(*capacity, x.size()), Lasts::learnt, rows);
  }

  void check_preload(const Plan& p) const {
    if (descriptors.given() != positions.given())
      p.fail("'descriptors' and 'positions' preload it together; give both");
    if (!descriptors.given()) return;
    require_matrix(p, descriptors, "[n, D]");
    if (descriptors.shape()[0] > 1U * *capacity)
      p.fail(descriptors, "it has {} rows, but 'capacity' is {}", descriptors.shape()[0], *capacity);
  }

  void plan(const Plan& p) const override {
    const std::vector<Operand> x =
        p.operands(2, 4, "a descriptor and a position, and then perhaps a movement and an event");
    const Operand &descriptor = x[0], &position = x[1];
    if (position.size() < 2) p.fail("{}, but a position has at least x and y", position);
    const bool has_event = x.size() == 4 || (x.size() == 3 && x[2].size() == 1);
    const bool has_movement = x.size() > (has_event ? 3 : 2);
    if (has_movement && x[2].size() != 2) p.fail("{}, but a movement is [2]", x[2]);
    if (has_event && x.back().size() != 1) p.fail("{}, but an event is [1]", x.back());
    check_preload(p);

    const Floats out = preloaded(p, "out", descriptors, descriptor);
    const Floats places = preloaded(p, "positions", positions, position);
    const Floats hits = p.field("hits", lengths(*capacity), Lasts::learnt);
    const Floats last_seen = p.field("last_seen", lengths(*capacity), Lasts::learnt);
    const Floats count = p.field("count", {1}, Lasts::learnt,
                                 {descriptors.given() ? static_cast<float>(descriptors.shape()[0]) : 0});
    const Floats slot = p.field("slot", {1});
    const Floats seen = p.hidden(descriptor.lengths);
    const Floats likeness = p.hidden(hits.lengths);
    const Ints is_new = p.hidden<int>({1});

    primitives::normalize(p, descriptor, seen);
    primitives::compare(p, Likeness::dot, out, {seen.size(), *capacity}, seen, likeness);
    p.kernel(kernels, "choose")
        .grid(1)
        .launch(likeness, position, has_movement ? x[2] : p.hidden({2}), has_event ? x.back() : p.hidden({1}),
                places, count, slot, p.hidden<int>({1}, Lasts::until_reset), is_new, *capacity,
                position.size(), *threshold, *position_weight, *blind_steps, *learn);
    if (*learn) p.kernel(kernels, "store").grid(1).launch(seen, slot, is_new, out, seen.size(), *rate);
    p.kernel(kernels, "sight")
        .grid(1)
        .launch(position, p.step(), slot, places, hits, last_seen, position.size());
    for (const Floats* rows : {&out, &places, &hits, &last_seen}) {
      if (*recent_first) p.kernel(kernels, "to_front").grid(1).launch(slot, *rows, rows->size() / *capacity);
    }
  }
};

}  // namespace

RANVIER_PLUGIN(
    operation<HashMemory>("hash_memory",
                          "(values, indices): a long vector that superposes symbols at their hashes"),
    operation<WorkingMemory>("working_memory",
                             "(descriptor, position[, movement][, event]): what was seen, and where"))
