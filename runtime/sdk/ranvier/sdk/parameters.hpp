// Structural parameters: keys of the network file whose values shape a model's programs and wiring.
#pragma once

#include <algorithm>
#include <optional>
#include <ranvier/sdk/model.hpp>
#include <type_traits>

namespace ranvier {
inline namespace sdk {

// A key with no fallback must be given, unless it is optional.
template <class T>
struct NumberSpec {
  static constexpr T lowest = std::numeric_limits<T>::lowest();
  static constexpr T highest = std::numeric_limits<T>::max();

  T min = lowest;
  T max = highest;
  std::optional<T> fallback = std::nullopt;
  bool optional = false;
  // An Array's required rank; a single number is always accepted.
  std::optional<std::size_t> rank = std::nullopt;
  const char* doc = "";
};

namespace internal {

template <class T>
ranvier_parameter number(const char* name, const NumberSpec<T>& spec, std::uint32_t flags) {
  ranvier_parameter parameter{};
  parameter.size = sizeof parameter;
  parameter.type = std::is_same_v<T, bool>  ? RANVIER_FLAG
                   : std::is_same_v<T, int> ? RANVIER_INTEGER
                                            : RANVIER_REAL;
  parameter.flags = flags | (spec.fallback ? RANVIER_HAS_DEFAULT : spec.optional ? 0 : RANVIER_REQUIRED);
  parameter.name = name;
  parameter.doc = spec.doc;
  parameter.min = spec.min;
  parameter.max = spec.max;
  parameter.fallback = spec.fallback.value_or(T{});
  return parameter;
}

}  // namespace internal

// An integer: `*key` on the host, and a constant in a hook.
class Param : public Key {
 public:
  Param(Model* model, const char* name, const NumberSpec<int>& spec)
      : Key(model, internal::number(name, spec, 0)) {}
  int operator*() const { return argument().integers[0]; }
  operator Value() const { return **this; }
};

class Real : public Key {
 public:
  Real(Model* model, const char* name, const NumberSpec<double>& spec)
      : Key(model, internal::number(name, spec, 0)) {}
  double operator*() const { return argument().reals[0]; }
};

class Flag : public Key {
 public:
  Flag(Model* model, const char* name, const NumberSpec<bool>& spec)
      : Key(model, internal::number(name, spec, 0)) {}
  bool operator*() const { return argument().integers[0] != 0; }
};

struct TextSpec {
  const char* choices = nullptr;  // separated by '|'
  const char* fallback = nullptr;
  bool optional = false;
  const char* doc = "";
};

class Text : public Key {
 public:
  Text(Model* model, const char* name, const TextSpec& spec)
      : Key(model, describe(name, spec)), choices_(spec.choices != nullptr ? spec.choices : "") {}
  std::string_view operator*() const { return argument().text; }
  // The index of the text among the choices. `Number` may be an enum that lists them in the same order.
  template <class Number = int>
  [[nodiscard]] Number choice() const {
    const std::string all = '|' + std::string(choices_) + '|';
    return static_cast<Number>(
        std::ranges::count(all.substr(0, all.find('|' + std::string(**this) + '|')), '|'));
  }

 private:
  static ranvier_parameter describe(const char* name, const TextSpec& spec) {
    auto parameter = internal::number<int>(name, {.optional = spec.optional, .doc = spec.doc}, 0);
    parameter.type = RANVIER_TEXT;
    parameter.choices = spec.choices;
    parameter.fallback_text = spec.fallback;
    if (spec.fallback != nullptr) parameter.flags = RANVIER_HAS_DEFAULT;
    return parameter;
  }

  const char* choices_;
};

// An array of int or double, of a shape that the model checks. A single number stands for every element.
template <class T>
class Array : public Key {
 public:
  Array(Model* model, const char* name, const NumberSpec<T>& spec)
      : Array(model, name, spec, RANVIER_ARRAY) {}

  [[nodiscard]] Shape shape() const { return Shape(argument().shape); }
  [[nodiscard]] std::uint64_t size() const { return argument().shape.count; }
  [[nodiscard]] bool is_scalar() const { return argument().shape.rank == 0; }

  [[nodiscard]] std::span<const T> values() const {
    if constexpr (std::is_same_v<T, int>) {
      return {argument().integers, size()};
    } else {
      return {argument().reals, size()};
    }
  }

  T operator[](std::uint64_t flat_index) const {
    if (is_scalar()) return *values().data();
    if (flat_index >= size()) refuse_index(flat_index);
    return values()[flat_index];
  }

  // The least and the greatest element; 0 and 0 if there is none.
  [[nodiscard]] Bounds bounds() const
    requires std::is_same_v<T, int>
  {
    if (size() == 0) return {0, 0};
    const auto [least, greatest] = std::ranges::minmax(values());
    return {least, greatest};
  }

 protected:
  Array(Model* model, const char* name, const NumberSpec<T>& spec, std::uint32_t flags)
      : Key(model, internal::number(name, spec, flags)), rank_(spec.rank) {}

 private:
  void verify(const Check& c) override {
    if (!rank_ || is_scalar() || shape().rank() == *rank_) return;
    c.fail(*this, "its shape is {}, but it must have rank {}", shape(), *rank_);
  }

  [[noreturn]] void refuse_index(std::uint64_t flat_index) const {
    throw internal::Refusal(
        nullptr, internal::fill_in("it reads element {} of '{}', which has {}", flat_index, key(), size()));
  }

  std::optional<std::size_t> rank_;
};

// One number, or one for each neuron. The host checks the shape.
template <class T>
class PerNeuron : public Array<T> {
 public:
  PerNeuron(Model* model, const char* name, const NumberSpec<T>& spec, std::uint32_t flags = 0)
      : Array<T>(model, name, spec, RANVIER_PER_NEURON | flags) {}
};

}  // namespace sdk
}  // namespace ranvier
