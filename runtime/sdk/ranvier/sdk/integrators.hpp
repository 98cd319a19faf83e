// One step of a system of ordinary differential equations, and refractory periods. Times are in ms.
#pragma once

#include <functional>
#include <ranvier/sdk/float_functions.hpp>
#include <ranvier/sdk/float_variables.hpp>
#include <ranvier/sdk/linear_forms.hpp>

namespace ranvier {
inline namespace sdk {

enum class Method : std::uint8_t {
  euler,
  exponential_euler,  // each derivative must be linear in its own variable
  rk2,                // the midpoint method
  rk4,
  exact,  // the derivatives must be linear in all the variables together
};

// Gives each variable's derivative, from the values of all. It may be called more than once.
using Derivatives = std::function<std::vector<Float>(std::span<const Float>)>;

struct System {
  std::vector<Float> values;  // at the start of the step
  Derivatives derivatives;
  std::vector<std::string> names = {};  // for messages
};

namespace internal {

using Factors = std::vector<std::vector<Factor>>;  // a square matrix, by row

inline Factors product(const Factors& a, const Factors& b) {
  Factors result(a.size(), std::vector<Factor>(a.size()));
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t j = 0; j < a.size(); ++j) {
      for (std::size_t k = 0; k < a.size(); ++k) result[i][j] = plus(result[i][j], times(a[i][k], b[k][j]));
    }
  }
  return result;
}

// a + b * factor.
inline Factors plus_multiple(Factors a, const Factors& b, Float factor) {
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t j = 0; j < a.size(); ++j) a[i][j] = plus(a[i][j], times(b[i][j], factor));
  }
  return a;
}

// (e^M - I) / M, by a Taylor series of M / 2^12 and then doubling. It needs no eigenvalues, so equal time
// constants are no special case. The compiler folds it if M is constant.
inline Factors matrix_exprel(const Factors& matrix) {
  constexpr int doublings = 12, degree = 4;
  const Factors zero(matrix.size(), std::vector<Factor>(matrix.size()));
  Factors identity = zero;
  for (std::size_t i = 0; i < matrix.size(); ++i) identity[i][i] = Float(1);
  const Factors small = plus_multiple(zero, matrix, std::ldexp(1.0, -doublings));
  Factors result = identity;
  for (int k = degree + 1; k > 1; --k) result = plus_multiple(identity, product(small, result), 1.0 / k);
  Factors grown = product(small, result);  // e^M - I, which keeps the digits that e^M would lose
  for (int i = 0; i < doublings; ++i) {
    result = plus_multiple(result, product(result, grown), 0.5);
    grown = plus_multiple(product(grown, grown), grown, 2);
  }
  return result;
}

class Integrator {
 public:
  Integrator(const System& system, Float dt, SourceLine at) : system_(system), dt_(dt), at_(at) {
    for (const Float& value : system.values) start_.push_back(fresh_copy(value));
    const std::size_t recorded = Recorder::active().code.size();
    slopes_ = slopes_at(start_);
    refuse_own_loads(recorded);
  }

  [[nodiscard]] Float euler(std::size_t i) const { return slopes_[i] * dt_; }

  [[nodiscard]] std::vector<Float> run(Method method) const {
    switch (method) {
      case Method::euler: return each([&](std::size_t i) { return euler(i); });
      case Method::exponential_euler: return each([&](std::size_t i) { return exponential_euler(i); });
      case Method::rk2: {
        const std::vector<Float> middle = slopes_after(slopes_, dt_ * 0.5);
        return each([&](std::size_t i) { return middle[i] * dt_; });
      }
      case Method::rk4: {
        const std::vector<Float> k2 = slopes_after(slopes_, dt_ * 0.5);
        const std::vector<Float> k3 = slopes_after(k2, dt_ * 0.5);
        const std::vector<Float> k4 = slopes_after(k3, dt_);
        return each([&](std::size_t i) { return (slopes_[i] + k4[i] + (k2[i] + k3[i]) * 2) * (dt_ / 6); });
      }
      default: return exact();
    }
  }

 private:
  [[nodiscard]] std::vector<Float> each(const std::function<Float(std::size_t)>& value) const {
    std::vector<Float> all;
    all.reserve(start_.size());
    for (std::size_t i = 0; i < start_.size(); ++i) all.push_back(value(i));
    return all;
  }

  [[nodiscard]] std::string name_of(std::size_t i) const {
    const bool is_named = i < system_.names.size() && !system_.names[i].empty();
    return is_named ? "'" + system_.names[i] + "'" : fill_in("variable {}", i + 1);
  }

  // A variable that the derivatives load themselves would count as a constant, and any method become Euler's.
  void refuse_own_loads(std::size_t first) const {
    const std::span code(Recorder::active().code);
    for (std::size_t i = 0; i < start_.size(); ++i) {
      const ranvier_instruction& own = code[system_.values[i].bits().number()];
      if (own.op != RANVIER_OP_LOAD && own.op != RANVIER_OP_LOAD_FIELD) continue;
      for (const ranvier_instruction& later : code.subspan(first)) {
        if (later.op == own.op && later.imm == own.imm)
          refuse_at(at_, fill_in("the derivatives read {} itself. Use their argument for it", name_of(i)));
      }
    }
  }

  [[nodiscard]] std::vector<Float> slopes_at(std::span<const Float> values) const {
    std::vector<Float> slopes = system_.derivatives(values);
    if (slopes.size() != values.size())
      refuse_at(at_, fill_in("it gives {} derivatives for {} variables", slopes.size(), values.size()));
    return slopes;
  }

  [[nodiscard]] std::vector<Float> slopes_after(const std::vector<Float>& slopes, Float time) const {
    return slopes_at(each([&](std::size_t i) { return start_[i] + slopes[i] * time; }));
  }

  [[nodiscard]] Float along_exponential(std::size_t i, const Factor& rate) const {
    return rate ? slopes_[i] * (exprel(*rate * dt_) * dt_) : euler(i);
  }

  [[nodiscard]] Float exponential_euler(std::size_t i) const {
    const LinearForms forms(start_[i], {&start_[i], 1});
    if (!forms.is_linear(slopes_[i])) {
      refuse_at(at_, fill_in("the derivative of {} is not linear in {}, as the exponential Euler method "
                             "needs. Use Euler or Runge-Kutta",
                             name_of(i), name_of(i)));
    }
    return along_exponential(i, forms.factor(slopes_[i]));
  }

  // For x' = A x + b, a step adds dt * exprel(A dt) * x'.
  [[nodiscard]] std::vector<Float> exact() const {
    Factors rates(start_.size());
    for (const Float& variable : start_) {
      const LinearForms forms(variable, start_);
      for (std::size_t i = 0; i < start_.size(); ++i) {
        if (!forms.is_linear(slopes_[i])) {
          refuse_at(at_, fill_in("the derivative of {} is not linear in the variables, as the exact method "
                                 "needs. Use exponential Euler or Runge-Kutta",
                                 name_of(i)));
        }
        rates[i].push_back(forms.factor(slopes_[i]));
      }
    }
    const Factors zero(rates.size(), std::vector<Factor>(rates.size()));
    const Factors weights = matrix_exprel(plus_multiple(zero, rates, dt_));
    return each([&](std::size_t i) {
      Factor sum;
      bool is_coupled = false;
      for (std::size_t j = 0; j < start_.size(); ++j) {
        sum = plus(sum, times(times(weights[i][j], dt_), slopes_[j]));
        is_coupled = is_coupled || (j != i && weights[i][j]);
      }
      return is_coupled ? sum.value_or(0) : along_exponential(i, rates[i][i]);
    });
  }

  const System& system_;
  Float dt_;
  SourceLine at_;
  std::vector<Float> start_;
  std::vector<Float> slopes_;
};

}  // namespace internal

// What a step of dt adds to each variable. Anything else that the derivatives use counts as constant in it.
inline std::vector<Float> increments(Method method, Float dt, const System& system, SourceLine at = {}) {
  return internal::Integrator(system, dt, at).run(method);
}

// Each variable's value after a step of dt.
inline std::vector<Float> integrate(Method method, Float dt, const System& system, SourceLine at = {}) {
  std::vector<Float> after = increments(method, dt, system, at);
  for (std::size_t i = 0; i < after.size(); ++i) after[i] = system.values[i] + after[i];
  return after;
}

// A variable of a system at the start of a step: a real variable, which lends its name, or any Float.
struct Unknown {
  Unknown(Float start) : value(start) {}
  Unknown(const RealVariable& variable) : value(variable), name(variable.name()) {}

  Float value;
  std::string name;
};

// The same for a fixed set of variables:
//   const auto [v1, w1] = integrate(Method::rk4, dt(), {v, w}, [&](Float v, Float w) { return
//   std::array{...}; });
template <std::size_t Count, class Body>
std::array<Float, Count> integrate(Method method, Float dt, const Unknown (&variables)[Count],
                                   Body derivatives, SourceLine at = {}) {
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    const auto listed = [&](std::span<const Float> values) {
      const std::array<Float, Count> slopes{derivatives(values[I]...)};
      return std::vector<Float>(slopes.begin(), slopes.end());
    };
    const std::vector<Float> after =
        integrate(method, dt, System{{variables[I].value...}, listed, {variables[I].name...}}, at);
    return std::array<Float, Count>{after[I]...};
  }(std::make_index_sequence<Count>());
}

// Kahan's compensated sum. It keeps what rounding drops from a variable's increments, which would otherwise
// vanish once they fall below 2^-24 of the variable, and leave it short of its resting value.
class Remainder {
 public:
  Remainder(Model* model, std::string name) : lost_(model, std::move(name), {}, Kept::hidden) {}

  // value + increment. Where `is_used` does not hold, such as at a reset, the remainder is cleared.
  [[nodiscard]] Float add(const Hook& s, Float value, Float increment, Mask is_used = true) const {
    const Float owed = increment + lost_;
    const Float sum = value + owed;
    s.set(lost_, select(is_used, owed - (sum - value), 0));
    return sum;
  }

 private:
  RealState lost_;
};

// Counts the steps for which a neuron is still refractory.
class Refractory {
 public:
  explicit Refractory(Model* model, std::string name = "refractory_steps")
      : model_(model), left_(model, std::move(name), Unsigned{31}) {}

  // Whether the neuron is refractory in this step. Read it before `update`.
  [[nodiscard]] Mask holds() const { return left_ > 0; }

  // Call it once in each step. A neuron that fires is refractory in the next period / dt steps, rounded.
  void update(const Hook& s, Mask fired, Float period, SourceLine at = {}) const {
    const Float steps = internal::finite(period) / model_->dt() + 0.5;
    s.set(left_, select(fired, Value::record(RANVIER_OP_FTOI, 0, steps.bits()), max(left_, 1) - 1), at);
  }

 private:
  const Model* model_;
  State left_;
};

}  // namespace sdk
}  // namespace ranvier
