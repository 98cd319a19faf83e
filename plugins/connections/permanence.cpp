// The synapses of the spatial pooler: each column's pool of inputs, and permanences that follow its wins.
#include <cmath>
#include <numeric>
#include <ranvier/connection.hpp>
#include <ranvier/keys.hpp>

#include "../pooler.hpp"

using namespace ranvier;
using namespace ranvier::pooler;

namespace {

class Permanence : public Connection {
 public:
  void check(Check& c) const override {
    if (mask_.given() + pools_.given() + pool_size_.given() > 1) {
      c.fail("give at most one of 'potential', 'pools' and 'pool_size'");
    }
    if (mask_.given() && !mask_.is_scalar() && !mask_.shape().is({post.size(), pre.size()})) {
      c.fail(mask_, "its shape is {}, and must be [post, pre], which is [{}, {}]", mask_.shape(), post.size(),
             pre.size());
    }
    if (pools_.given() && (pools_.shape().rank() != 2 || pools_.shape()[0] != post.size())) {
      c.fail(pools_, "its shape is {}, and must be [post, n], which is [{}, n]", pools_.shape(), post.size());
    }
    if (given_.given() && !given_.is_scalar()) check_given_shape(c);
    if (is_generated()) check_generated(c);
    const auto warn_unless = [&](bool is_used, const Key& key, const char* use) {
      if (!is_used && key.given()) c.warn(key, "it has no effect, because it applies only to {}", use);
    };
    warn_unless(is_generated(), blocks_, "generated pools");
    warn_unless(is_generated() && !pool_size_.given(), potential_fraction_,
                "generated pools with no 'pool_size'");
    warn_unless(!given_.given(), connected_fraction_, "generated permanences");
  }

  // Pools are defined per column but rows are per input, so this transposes them into CSR form: one pass
  // counts each row, and a second fills it.
  void prepare(Check& c) override {
    win_ = find_in_target("win");
    weak_ = find_in_target("weak");
    if (!win_.exists() || !weak_.exists()) {
      c.fail("a permanence needs a target with the variables 'win' and 'weak', such as an sp_column");
    }
    row_starts_.assign(pre.size() + 2, 0);
    std::vector<Index> owners(pre.size(), no_column);
    for (Index column = 0; column < post.size(); ++column) {
      for (const int input : pool_of(c, column, owners)) ++row_starts_[input + 2];
    }
    std::partial_sum(row_starts_.begin(), row_starts_.end(), row_starts_.begin());
    columns_.resize(row_starts_.back());
    starts_.resize(row_starts_.back());
    std::ranges::fill(owners, no_column);
    for (Index column = 0; column < post.size(); ++column) {
      const std::vector<int> pool = pool_of(c, column, owners);
      const std::vector<int> values =
          given_.given() ? given_values(c, column, pool) : drawn_values(column, pool.size());
      for (std::size_t i = 0; i < pool.size(); ++i) {
        const std::uint64_t at = row_starts_[pool[i] + 1]++;
        columns_[at] = column;
        starts_[at] = static_cast<std::uint16_t>(values[i]);
      }
    }
  }

  void row(Index source, Row& r) const override {
    for (std::uint64_t at = row_starts_[source]; at < row_starts_[source + 1]; ++at) {
      r.add(columns_[at], permanences_(starts_[at]));
    }
  }

  [[nodiscard]] Value weight() const override { return (permanences_ >= connected_).bit(); }

  // The learning passes are early, so that this step's spikes see the updated permanences.
  void programs(Programs& p) const override {
    p.targets({.early = true}, [&](TargetPass& s) { s.set(moving_, win_ | weak_); });
    p.synapses({.early = true, .gate = &learning_, .target_flag = &moving_}, [&](SynapsePass& s) {
      const Value fallen = permanences_ - dec_;
      const Value adapted =
          select(arrived_ != 0, min(permanences_ + inc_, one), select(fallen < trim_, 0, fallen));
      s.set(permanences_, min(select(win_ != 0, adapted, permanences_) + select(weak_ != 0, bump_, 0), one));
    });
    p.sources({}, [&](SourcePass& s) { s.set(arrived_, s.payload()); });
    p.view("weights", [&] { return weight(); });
    p.view("potential", [] { return Value(1); });
  }

 private:
  enum Purpose : std::uint8_t { for_chances, for_connected, for_unconnected, for_pools };
  static constexpr Index no_column = std::numeric_limits<Index>::max();

  [[nodiscard]] bool is_generated() const { return !mask_.given() && !pools_.given(); }
  [[nodiscard]] int candidates() const { return static_cast<int>(pre.size() / *blocks_); }
  [[nodiscard]] int generated_size() const {
    return pool_size_.given()
               ? *pool_size_
               : std::max(1, static_cast<int>(std::lround(*potential_fraction_ * candidates())));
  }

  void check_given_shape(const Check& c) const {
    if (is_generated())
      c.fail(given_, "an array needs 'potential' or 'pools' to say which synapses it means");
    const std::uint64_t width = pools_.given() ? pools_.shape()[1] : pre.size();
    if (!given_.shape().is({post.size(), width})) {
      c.fail(given_, "its shape is {}, and must be that of '{}', which is [{}, {}]", given_.shape(),
             pools_.given() ? pools_.key() : mask_.key(), post.size(), width);
    }
  }

  void check_generated(const Check& c) const {
    if (pre.size() % *blocks_ != 0 || post.size() % *blocks_ != 0) {
      c.fail(blocks_, "{} must divide both the {} inputs and the {} columns", *blocks_, pre.size(),
             post.size());
    }
    if (generated_size() > candidates()) {
      c.fail(pool_size_, "{} is more than the {} inputs that a pool can draw from", generated_size(),
             candidates());
    }
    if (const std::uint64_t synapses = post.size() * generated_size();
        synapses > std::numeric_limits<Index>::max()) {
      c.fail("{} pools of {} make {} synapses, and a connection holds at most {}", post.size(),
             generated_size(), synapses, std::numeric_limits<Index>::max());
    }
  }

  // `owners` has, for each input, the last column that claimed it.
  std::vector<int> pool_of(const Check& c, Index column, std::vector<Index>& owners) const {
    if (is_generated()) return drawn_pool(column, owners);
    std::vector<int> pool;
    for (std::uint64_t input = 0; mask_.given() && input < pre.size(); ++input) {
      if (mask_[column * pre.size() + input] != 0) pool.push_back(static_cast<int>(input));
    }
    for (std::uint64_t i = 0; pools_.given() && i < pools_.shape()[1]; ++i) {
      const int input = pools_[column * pools_.shape()[1] + i];
      if (static_cast<std::uint64_t>(input) >= pre.size()) {
        c.fail(pools_, "element [{}, {}] is {}, but 'from' has {} neurons, numbered from 0", column, i, input,
               pre.size());
      }
      if (std::exchange(owners[input], column) == column) {
        c.fail(pools_, "element [{}, {}] repeats input {} in its row", column, i, input);
      }
      pool.push_back(input);
    }
    return pool;
  }

  // Samples without replacement, by rejecting repeats. If the pool is over half of the candidates, it draws
  // the inputs to leave out.
  std::vector<int> drawn_pool(Index column, std::vector<Index>& owners) const {
    const auto first = static_cast<int>(column / (post.size() / *blocks_)) * candidates();
    const std::size_t wanted = std::min(generated_size(), candidates() - generated_size());
    std::vector<int> picked;
    for (Index purpose = for_pools; picked.size() < wanted; ++purpose) {
      std::vector<int> drawn(wanted - picked.size());
      draw().uniform(column, purpose, {first, first + candidates() - 1}, drawn);
      for (const int input : drawn) {
        if (std::exchange(owners[input], column) != column) picked.push_back(input);
      }
    }
    if (std::cmp_equal(wanted, generated_size())) return picked;
    std::vector<int> others;
    for (int input = first; input < first + candidates(); ++input) {
      if (owners[input] != column) others.push_back(input);
    }
    return others;
  }

  [[nodiscard]] std::vector<int> given_values(const Check& c, Index column,
                                              const std::vector<int>& pool) const {
    std::vector<int> values;
    for (std::size_t i = 0; i < pool.size(); ++i) {
      const std::uint64_t place = pools_.given() ? i : pool[i];
      const int value = given_[column * (pools_.given() ? pool.size() : pre.size()) + place];
      if (value < 0 || value > one) {
        if (given_.is_scalar()) c.fail(given_, "{} is outside 0..{}", value, one);
        c.fail(given_, "element [{}, {}] is {}, outside 0..{}", column, place, value, one);
      }
      values.push_back(value);
    }
    return values;
  }

  [[nodiscard]] std::vector<int> drawn_values(Index column, std::size_t count) const {
    constexpr int chance_bits = 30;
    const auto drawn = [&](Purpose purpose, Bounds bounds) {
      std::vector<int> values(count);
      draw().uniform(column, purpose, bounds, values);
      return values;
    };
    std::vector<int> values = drawn(for_connected, {*connected_, one});
    if (*connected_ == 0) return values;
    const std::vector<int> chances = drawn(for_chances, Unsigned{chance_bits});
    const std::vector<int> low = drawn(for_unconnected, {0, *connected_ - 1});
    const auto cutoff = std::lround(std::ldexp(*connected_fraction_, chance_bits));
    for (std::size_t i = 0; i < count; ++i) values[i] = chances[i] < cutoff ? values[i] : low[i];
    return values;
  }

  Array<int> mask_{
      this, "potential", {.min = 0, .max = 1, .optional = true, .doc = "The pools, as a mask [post, pre]"}};
  Array<int> pools_{
      this, "pools", {.min = 0, .optional = true, .doc = "Or as each column's inputs, [post, n]"}};
  Param pool_size_{
      this, "pool_size", {.min = 1, .optional = true, .doc = "Or generated, with so many inputs each"}};
  Real potential_fraction_{
      this,
      "potential_fraction",
      {.min = 0, .max = 1, .fallback = 0.1, .doc = "Or with this fraction of their candidates"}};
  Param blocks_{this,
                "blocks",
                {.min = 1, .fallback = 1, .doc = "Runs of columns that each draw from a run of inputs"}};
  Array<int> given_{
      this,
      "permanences",
      {.optional = true, .doc = "0..32768 before step 1, shaped as the pools; generated if left out"}};
  Real connected_fraction_{
      this,
      "connected_fraction",
      {.min = 0, .max = 1, .fallback = 0.5, .doc = "Chance that a generated permanence conducts"}};
  Param connected_{this, "connected", fraction(3277, "A synapse conducts from this permanence on")};
  LiveParam inc_{this, "inc", fraction(1638, "Rise of a winner's synapse whose input spiked")};
  LiveParam dec_{this, "dec", fraction(262, "Fall of its others")};
  LiveParam trim_{this, "trim", fraction(819, "A fall that ends below this ends at 0")};
  LiveParam bump_{this, "bump", fraction(328, "Rise of all of a weak column's synapses")};
  LiveFlag learning_{this, "learning", {.fallback = true, .doc = "Off freezes the permanences"}};
  Field permanences_{this, "permanences", {0, one}};
  SourceState arrived_{this, "arrived", {}, Kept::hidden};
  State moving_{this, "moving", {}, Kept::hidden};
  TargetVariable win_;
  TargetVariable weak_;
  std::vector<std::uint64_t> row_starts_;
  std::vector<Index> columns_;
  std::vector<std::uint16_t> starts_;
};

}  // namespace

RANVIER_PLUGIN(connection<Permanence>(
    "permanence", "A spatial pooler's pools, which conduct while their permanence is high"))
