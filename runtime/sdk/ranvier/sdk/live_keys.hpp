// Live keys that users give in their own units, and that programs read in fixed point.
#pragma once

#include <ranvier/abi/live_keys.h>

#include <ranvier/sdk/neuron_keys.hpp>

namespace ranvier {
inline namespace sdk {

namespace internal {

inline const ranvier_live_keys_host& live_keys_host(const ranvier_request& request) {
  const void* table = request.host->extension(RANVIER_LIVE_KEYS);
  if (table == nullptr) throw Refusal(nullptr, "it needs a later release of Ranvier");
  return *static_cast<const ranvier_live_keys_host*>(table);
}

}  // namespace internal

// How the host computes an integer from a key, in doubles: `Conversion().times(65536).round()`.
class Conversion {
 public:
  [[nodiscard]] Conversion times(double factor) const { return then(RANVIER_TIMES, factor); }
  [[nodiscard]] Conversion plus(double offset) const { return then(RANVIER_PLUS, offset); }
  [[nodiscard]] Conversion round() const { return then(RANVIER_ROUND); }
  // Any step of <ranvier/abi/live_keys.h>.
  [[nodiscard]] Conversion then(ranvier_conversion_op op, double operand = 0) const {
    Conversion longer;
    longer.steps_.assign(steps_.size() + 1, {static_cast<std::uint32_t>(op), 0, operand});
    std::ranges::copy(steps_, longer.steps_.begin());
    return longer;
  }

  // [from check on] What it makes of a number. Results beyond 32 bits are clamped.
  [[nodiscard]] std::vector<int> of(const Model& model, double number) const {
    const auto convert = internal::live_keys_host(model.request()).convert;
    std::vector<double> results(1);
    results.resize(convert(view(), number, 1, results.data()));
    if (results.empty())
      throw internal::Refusal(nullptr, internal::fill_in("a conversion has no result for {}", number));
    if (results.size() > 1) convert(view(), number, static_cast<Index>(results.size()), results.data());
    std::vector<int> words(results.size());
    std::ranges::transform(results, words.begin(), [](double result) {
      return static_cast<int>(std::clamp<double>(result, Bounds{}.min, Bounds{}.max));
    });
    return words;
  }

  [[nodiscard]] ranvier_conversion view() const { return {steps_.data(), static_cast<Index>(steps_.size())}; }

 private:
  std::vector<ranvier_conversion_step> steps_;
};

// A key of int or double that users may set during a run. Hooks read it through Words.
template <class T>
class LiveKey : public internal::LiveArray<T> {
 public:
  // With the flag RANVIER_PER_NEURON, it also takes a value for each neuron.
  LiveKey(Model* model, const char* name, const NumberSpec<T>& spec, std::uint32_t flags = 0)
      : internal::LiveArray<T>(model, name, spec, flags) {}

  // Its value before step 1, if that is one number.
  T operator*() const { return (*this)[0]; }

  // [in prepare, before a Word follows it] As `narrow`. The reason ends the message of a refusal.
  void limit(T least, T greatest, std::string reason) {
    this->narrow(least, greatest);
    reason_ = std::move(reason);
  }
  // [likewise] Allows no other value.
  void fix(std::string reason) { limit(**this, **this, std::move(reason)); }
  // [in prepare] Keeps this / divisor at most `greatest`. Both are single numbers, and the divisor is an
  // earlier member.
  void limit_ratio(const LiveKey& divisor, double greatest) {
    divisor_ = &divisor;
    greatest_ratio_ = greatest;
  }
  // [in prepare] Stores it for each neuron, even if it is one number.
  void store_per_neuron() { stores_per_neuron_ = true; }
  [[nodiscard]] bool is_per_neuron() const { return stores_per_neuron_ || !this->is_scalar(); }

 protected:
  void declare(const ranvier_request& request) override {
    this->add_variable(request, is_per_neuron());
    add_key(request, this->handle());
  }

  void add_key(const ranvier_request& request, int variable) const {
    const ranvier_live_key record{sizeof record,
                                  variable,
                                  this->key(),
                                  static_cast<double>(this->least()),
                                  static_cast<double>(this->greatest()),
                                  reason_.c_str(),
                                  divisor_ != nullptr ? divisor_->handle() : RANVIER_NO_VARIABLE,
                                  greatest_ratio_};
    internal::live_keys_host(request).add_key(request.builder, &record);
  }

 private:
  friend class Word;

  std::string reason_;
  const LiveKey* divisor_ = nullptr;
  double greatest_ratio_ = 0;
  bool stores_per_neuron_ = false;
};

// A Coefficient that follows a LiveKey, which must be an earlier member.
class Word : public Coefficient {
 public:
  Word(Model* model, std::string name) : Coefficient(model, std::move(name)), model_(model) {}

  // [in prepare] `reach` holds all that it can become. By default that is what the key's two limits give.
  template <class T>
  void follow(const LiveKey<T>& key, Conversion conversion, std::optional<Bounds> reach = std::nullopt) {
    std::vector<int> words;
    for (const T value : key.values())
      std::ranges::copy(conversion.of(*model_, value), std::back_inserter(words));
    is_list_ = words.size() > key.size();
    fill(std::move(words));
    if (!reach) {
      const int one = conversion.of(*model_, key.least())[0];
      const int other = conversion.of(*model_, key.greatest())[0];
      reach = {std::min(one, other), std::max(one, other)};
    }
    reach_ = *reach;
    conversion_ = std::move(conversion);
    is_per_neuron_ = key.is_per_neuron();
    key_handle_ = [&key] { return key.handle(); };
  }

  // An element of a conversion's list. The index is clamped.
  Value operator[](Value element) const { return Value::record(RANVIER_OP_LOADX, handle(), element); }

 private:
  void declare(const ranvier_request& request) override {
    if (!key_handle_) return Coefficient::declare(request);
    const int variable =
        is_per_neuron_ ? add_variable(request, RANVIER_SCRATCH, RANVIER_TARGETS)
                       : add_variable(request, is_list_ ? RANVIER_TABLE : RANVIER_PARAMETER, RANVIER_UNIFORM);
    const ranvier_key_word record{sizeof record, variable,   key_handle_(),
                                  reach_.min,    reach_.max, conversion_.view()};
    internal::live_keys_host(request).add_word(request.builder, &record);
  }

  Model* model_;
  Conversion conversion_;
  Bounds reach_;
  bool is_list_ = false;
  bool is_per_neuron_ = false;
  std::function<int()> key_handle_;
};

// An integer LiveKey that is its own Word.
class LiveParam : public LiveKey<int> {
 public:
  LiveParam(Model* model, const char* name, const NumberSpec<int>& spec, std::uint32_t flags = 0)
      : LiveKey(model, name, spec, flags) {}

  operator Value() const { return Value::record(RANVIER_OP_LOAD, handle_); }

 private:
  void declare(const ranvier_request& request) override {
    const bool varies = bounds().min != bounds().max;
    const std::string hidden = internal::fill_in("{}_words", key());
    const ranvier_variable variable{sizeof variable,
                                    varies ? RANVIER_SCRATCH : RANVIER_PARAMETER,
                                    is_per_neuron() ? RANVIER_TARGETS : RANVIER_UNIFORM,
                                    1,
                                    hidden.c_str(),
                                    Bounds{}.min,
                                    Bounds{}.max,
                                    values().data(),
                                    size(),
                                    0};
    handle_ = request.host->add_variable(request.builder, &variable);
    add_key(request, handle_);
  }

  int handle_ = RANVIER_NO_VARIABLE;
};

// Gives `general`. `fixed` is a simpler form that equals it while the keys keep their first values, and is
// what identifies the network to a checkpoint.
inline Value live_or_fixed(const Model& model, Value general, Value fixed) {
  const int flag = internal::live_keys_host(model.request()).live_flag(model.request().builder);
  return select(Mask(Value::record(RANVIER_OP_LOAD, flag)), general, fixed);
}

}  // namespace sdk
}  // namespace ranvier
