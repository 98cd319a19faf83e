// Synapses given as a matrix, whose zeros are absent, or as lists of pairs.
#include "loihi.hpp"

using namespace ranvier;

namespace {

class Sparse : public loihi::Weighted<> {
 public:
  void check(Check& c) const override {
    if (*to_all_ && (!sources_.given() || targets_.given())) {
      c.fail(to_all_, "it needs the list 'pre', and takes the place of 'post'");
    }
    if (!*to_all_ && sources_.given() != targets_.given())
      c.fail("the list form needs both 'pre' and 'post'");
    if (!is_list()) {
      if (given_weights.is_scalar() || given_weights.shape().rank() == 1) {
        c.fail(given_weights,
               "its shape is {}; give [post, pre], which is [{}, {}], or add the lists 'pre' and 'post'",
               given_weights.shape(), post.size(), pre.size());
      }
      require_matrix(c, given_weights, post, pre);
      require_matrix(c, given_delays_, post, pre);
      return;
    }
    for (const Array<int>* list : {&sources_, &targets_, &given_weights, &given_delays_}) {
      require_list(c, *list, list_length());
    }
    require_neurons(c, sources_, pre, "from");
    require_neurons(c, targets_, post, "to");
  }

  void prepare(Check& c) override {
    Weighted::prepare(c);
    if (is_list()) sort_by_source(c);
    delays_.set_bounds(used_delays());
  }

  void row(Index source, Row& r) const override {
    const auto add = [&](std::uint64_t target, std::uint64_t at) {
      r.add(target, weights(mantissa(given_weights[at])), delays_(given_delays_[at]));
    };
    if (is_list()) {
      for (const Index i : places_.of(source)) {
        for (std::uint64_t target = 0; *to_all_ && target < post.size(); ++target) add(target, i);
        if (!*to_all_) add(targets_[i], i);
      }
      return;
    }
    for (std::uint64_t target = 0, at = source; target < post.size(); ++target, at += pre.size()) {
      if (given_weights[at] != 0) add(target, at);
    }
  }

 private:
  [[nodiscard]] bool is_list() const { return sources_.given(); }
  [[nodiscard]] std::uint64_t list_length() const {
    return sources_.is_scalar() && !*to_all_ ? targets_.size() : sources_.size();
  }

  // The range of the delays of existing synapses. A matrix has delays for absent synapses too, which must not
  // lengthen the DA's ring buffer.
  [[nodiscard]] Bounds used_delays() const {
    if (is_list() || given_delays_.is_scalar()) return given_delays_.bounds();
    Bounds used{loihi::delay_spec.max, 0};
    for (std::uint64_t at = 0; at < given_weights.size(); ++at) {
      if (given_weights[at] == 0) continue;
      used = {std::min(used.min, given_delays_[at]), std::max(used.max, given_delays_[at])};
    }
    return {std::min(used.min, used.max), used.max};
  }

  void sort_by_source(const Check& c) {
    places_ = {sources_, list_length(), pre};
    const auto target_of = [&](Index i) { return *to_all_ ? 0 : targets_[i]; };
    std::vector<Index> row;
    for (Index source = 0; source < pre.size(); ++source) {
      row.assign(places_.of(source).begin(), places_.of(source).end());
      std::ranges::sort(row, {}, [&](Index i) { return std::pair(target_of(i), i); });
      if (const auto twin = std::ranges::adjacent_find(row, {}, target_of); twin != row.end()) {
        c.fail(sources_,
               "the pair pre {}, post {} is repeated, at elements [{}] and [{}]; the type 'linear' takes "
               "repeated pairs",
               source, target_of(*twin), twin[0], twin[1]);
      }
    }
  }

  Array<int> sources_{this, "pre", {.min = 0, .optional = true, .doc = "List form: each synapse's source"}};
  Array<int> targets_{this,
                      "post",
                      {.min = 0,
                       .optional = true,
                       .doc = "List form: each synapse's target; weights and delays are then lists too"}};
  Flag to_all_{
      this, "to_all", {.fallback = false, .doc = "List form: each source of 'pre' reaches every target"}};
  Array<int> given_delays_{this, "delays", loihi::delay_spec};
  Delay delays_{this, "delays", {0, 0}};
  PlacesBySource places_;
};

}  // namespace

RANVIER_PLUGIN(connection<Sparse>("sparse", "Chosen pairs with Loihi weights"))
