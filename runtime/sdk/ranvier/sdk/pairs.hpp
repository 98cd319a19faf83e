// Keys that give a number for each synapse: as a matrix, or as lists over chosen pairs.
#pragma once

#include <numeric>
#include <ranvier/sdk/parameters.hpp>

namespace ranvier {
inline namespace sdk {

template <class T>
void require_matrix(const Check& c, const Array<T>& array, const Shape& post, const Shape& pre) {
  if (array.is_scalar() || array.shape().is({post.size(), pre.size()})) return;
  c.fail(array, "its shape is {}, but [post, pre] is [{}, {}]", array.shape(), post.size(), pre.size());
}

template <class T>
void require_list(const Check& c, const Array<T>& list, std::uint64_t length) {
  if (list.is_scalar() || list.shape().is({length})) return;
  c.fail(list, "its shape is {}, but the lists have length {}", list.shape(), length);
}

// `end` is "from" or "to".
inline void require_neurons(const Check& c, const Array<int>& list, const Shape& neurons, const char* end) {
  for (std::uint64_t i = 0; i < list.size(); ++i) {
    if (static_cast<std::uint64_t>(list[i]) < neurons.size()) continue;
    c.fail(list, "element [{}] is {}, but '{}' has {} neurons, numbered from 0", i, list[i], end,
           neurons.size());
  }
}

// [post, pre], or one number for every pair.
template <class T>
class Matrix : public Array<T> {
 public:
  Matrix(Model* model, const char* name, const NumberSpec<T>& spec) : Array<T>(model, name, spec) {}

  T operator()(std::uint64_t target, std::uint64_t source) const {
    return (*this)[target * sources_ + source];
  }

 private:
  void verify(const Check& c) override {
    require_matrix(c, *this, c.post(), c.pre());
    sources_ = c.pre().size();
  }

  std::uint64_t sources_ = 0;
};

// A CSR index of a synapse list: for each source, the positions of its synapses, in rising order.
class PlacesBySource {
 public:
  PlacesBySource() = default;
  PlacesBySource(const Array<int>& sources, std::uint64_t length, const Shape& pre)
      : starts_(pre.size() + 2), places_(length) {
    for (Index i = 0; i < length; ++i) ++starts_[sources[i] + 2];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (Index i = 0; i < length; ++i) places_[starts_[sources[i] + 1]++] = i;
  }

  [[nodiscard]] std::span<const Index> of(Index source) const {
    return std::span(places_).subspan(starts_.at(source), starts_.at(source + 1) - starts_[source]);
  }

 private:
  std::vector<Index> starts_;
  std::vector<Index> places_;
};

// The keys `pre` and `post`, which list each synapse's source and target. A pair may repeat.
class Pairs : private Array<int> {
 public:
  explicit Pairs(Model* model)
      : Array(model, "pre", {.min = 0, .doc = "Each synapse's source"}),
        targets_(model, "post", {.min = 0, .doc = "Each synapse's target"}) {}

  [[nodiscard]] std::uint64_t count() const { return is_scalar() ? targets_.size() : size(); }
  // The positions in the lists of one source's synapses.
  [[nodiscard]] std::span<const Index> from(Index source) const { return places_.of(source); }
  [[nodiscard]] Index target(Index synapse) const { return targets_[synapse]; }

 private:
  void verify(const Check& c) override {
    require_list(c, *static_cast<const Array*>(this), count());
    require_list(c, targets_, count());
    require_neurons(c, *this, c.pre(), "from");
    require_neurons(c, targets_, c.post(), "to");
    places_ = {*this, count(), c.pre()};
  }

  Array<int> targets_;
  PlacesBySource places_;
};

// One number for each of the pairs, or one for all.
template <class T>
class PerPair : public Array<T> {
 public:
  PerPair(Model* model, const Pairs& pairs, const char* name, const NumberSpec<T>& spec)
      : Array<T>(model, name, spec), pairs_(pairs) {}

 private:
  void verify(const Check& c) override { require_list(c, *this, pairs_.count()); }

  const Pairs& pairs_;
};

}  // namespace sdk
}  // namespace ranvier
