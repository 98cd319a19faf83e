// Keys that take one number, or one for each neuron. They are stored for each neuron only in the second case.
#pragma once

#include <functional>
#include <ranvier/sdk/float_variables.hpp>

namespace ranvier {
inline namespace sdk {

// An integer that `prepare` derives from the keys. It is a constant if all neurons have the same, and
// otherwise a hidden variable.
class Coefficient : public Storage {
 public:
  Coefficient(Model* model, std::string name) : Storage(model, std::move(name), nullptr) {}

  // [in prepare] One value for all, or one for each neuron.
  void fill(std::vector<int> values) {
    values_ = std::move(values);
    if (values_.empty()) values_.push_back(0);
    const auto [least, greatest] = std::ranges::minmax(values_);
    bounds_ = {least, greatest};
  }
  // [in prepare] Gives each neuron convert(first[neuron], others[neuron]...). An absent key gives 0.
  template <class Convert, class... Others, class T>
  void fill(Convert convert, const Array<T>& first, const Array<Others>&... others) {
    std::vector<int> values(first.size() == 0 ? 0 : std::max({first.size(), others.size()...}));
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = convert(first[i], others[i]...);
    fill(std::move(values));
  }

  // Of the values before step 1.
  [[nodiscard]] std::span<const int> values() const { return values_; }
  [[nodiscard]] Bounds bounds() const { return bounds_; }
  [[nodiscard]] bool is(int value) const { return bounds_.min == value && bounds_.max == value; }
  [[nodiscard]] bool varies() const { return bounds_.min != bounds_.max; }

  operator Value() const {
    return handle_ != RANVIER_NO_VARIABLE ? Value::record(RANVIER_OP_LOAD, handle_) : Value(bounds_.min);
  }

 protected:
  void declare(const ranvier_request& request) override {
    if (varies()) add_variable(request, RANVIER_SCRATCH, RANVIER_TARGETS);
  }

  int add_variable(const ranvier_request& request, std::uint32_t role, std::uint32_t side) {
    const auto width = static_cast<Index>(side == RANVIER_UNIFORM ? values_.size() : 1);
    const ranvier_variable variable{
        sizeof variable, role,         side,           width,          name().c_str(),
        Bounds{}.min,    Bounds{}.max, values_.data(), values_.size(), 0};
    return handle_ = request.host->add_variable(request.builder, &variable);
  }
  [[nodiscard]] int handle() const { return handle_; }

 private:
  std::vector<int> values_{0};
  Bounds bounds_{0, 0};
  int handle_ = RANVIER_NO_VARIABLE;
};

// As Param, and it may differ between neurons.
class NeuronParam : public PerNeuron<int> {
 public:
  NeuronParam(Model* model, const char* name, const NumberSpec<int>& spec)
      : PerNeuron(model, name, spec), words_(model, internal::fill_in("{}_words", name)) {}

  operator Value() const { return words_; }

 private:
  void verify(const Check& /*c*/) override { words_.fill(std::identity(), *this); }

  Coefficient words_;
};

// A real key that may differ between neurons. In a hook it is a Float.
class NeuronReal : public PerNeuron<double> {
 public:
  NeuronReal(Model* model, const char* name, const NumberSpec<double>& spec)
      : PerNeuron(model, name, internal::narrowed(spec)), bits_(model, internal::fill_in("{}_words", name)) {}

  operator Float() const { return Float::from_bits(bits_); }

 private:
  void verify(const Check& /*c*/) override { bits_.fill(internal::float_bits, *this); }

  Coefficient bits_;
};

namespace internal {

// A key and the live parameter of its name, which is uniform if the key is one number.
template <class T>
class LiveArray : public Array<T>, public Storage {
 public:
  LiveArray(Model* model, const char* name, const NumberSpec<T>& spec, std::uint32_t flags)
      : Array<T>(model, name, spec, RANVIER_LIVE | flags),
        Storage(model, name, nullptr),
        least_(spec.min),
        greatest_(spec.max) {}

  // [in prepare] Narrows what users may write, as far as the key's own values allow.
  void narrow(T least, T greatest) {
    for (const T value : this->values()) {
      least = std::min(least, value);
      greatest = std::max(greatest, value);
    }
    least_ = std::max(least_, least);
    greatest_ = std::min(greatest_, greatest);
  }
  [[nodiscard]] T least() const { return least_; }
  [[nodiscard]] T greatest() const { return greatest_; }

 protected:
  void declare(const ranvier_request& request) override { add_variable(request, !this->is_scalar()); }

  void add_variable(const ranvier_request& request, bool is_per_neuron) {
    std::vector<int> words(this->size());
    std::ranges::transform(this->values(), words.begin(), word_of);
    const ranvier_variable variable{sizeof variable,
                                    RANVIER_PARAMETER,
                                    is_per_neuron ? RANVIER_TARGETS : RANVIER_UNIFORM,
                                    1,
                                    this->key(),
                                    word_of(least_),
                                    word_of(greatest_),
                                    words.data(),
                                    words.size(),
                                    std::is_same_v<T, double> ? 1U : 0U};
    handle_ = request.host->add_variable(request.builder, &variable);
  }
  [[nodiscard]] int handle() const { return handle_; }

 private:
  static int word_of(T value) {
    if constexpr (std::is_same_v<T, int>) {
      return value;
    } else {
      return float_bits(std::clamp(value, RealBounds{}.min, RealBounds{}.max));
    }
  }

  T least_;
  T greatest_;
  int handle_ = RANVIER_NO_VARIABLE;
};

}  // namespace internal

// As Live if its key is one number, and otherwise as LivePerNeuron.
class NeuronLive : public internal::LiveArray<int> {
 public:
  NeuronLive(Model* model, const char* name, const NumberSpec<int>& spec)
      : LiveArray(model, name, spec, RANVIER_PER_NEURON) {}

  operator Value() const { return Value::record(RANVIER_OP_LOAD, handle()); }
};

// As LiveReal if its key is one number, and otherwise as LiveRealPerNeuron.
class NeuronLiveReal : public internal::LiveArray<double> {
 public:
  NeuronLiveReal(Model* model, const char* name, const NumberSpec<double>& spec)
      : LiveArray(model, name, internal::narrowed(spec), RANVIER_PER_NEURON) {}

  operator Float() const { return Float::from_bits(Value::record(RANVIER_OP_LOAD, handle())); }
};

// Refuses the key `low` wherever it is above the key `high`.
template <class T>
void require_order(const Check& c, const Array<T>& low, const Array<T>& high) {
  const std::uint64_t count = std::max(low.size(), high.size());
  for (std::uint64_t i = 0; i < count; ++i) {
    if (low[i] <= high[i]) continue;
    c.fail(low, "{} is above {}, which is {}{}", low[i], high.key(), high[i],
           count > 1 ? " for neuron " + std::to_string(i) : "");
  }
}

}  // namespace sdk
}  // namespace ranvier
