// An operator's buffers, and the launches of its step.
#pragma once

#include <functional>
#include <ranvier/sdk/model.hpp>
#include <ranvier/sdk/module.hpp>

namespace ranvier {
inline namespace sdk {

using Lengths = std::vector<std::uint64_t>;

template <class T>
struct Buffer {
  [[nodiscard]] Shape shape() const {
    std::uint64_t count = 1;
    for (const std::uint64_t length : lengths) count *= length;
    return Shape({lengths.data(), count, static_cast<Index>(lengths.size())});
  }
  [[nodiscard]] int size() const { return static_cast<int>(shape().size()); }
  [[nodiscard]] int length(std::size_t axis) const { return static_cast<int>(shape()[axis]); }

  // For messages: 'x' has shape [3, 4]
  friend std::ostream& operator<<(std::ostream& out, const Buffer& buffer) {
    return out << '\'' << buffer.name << "' has shape " << buffer.shape();
  }

  std::int32_t handle;
  Lengths lengths;
  const char* name = "";  // of an operand
};
using Floats = Buffer<float>;
using Ints = Buffer<int>;

using Operand = Floats;

enum class Lasts : std::uint8_t {
  one_step = RANVIER_RESULT,
  until_reset = RANVIER_KEPT,
  learnt = RANVIER_KEPT_LEARNT
};

namespace internal {

// Throws if a call of ranvier_factory failed. The host has saved the real error, and reports that instead.
inline std::int32_t accepted(std::int32_t result) {
  if (result < 0) throw Refusal(nullptr, "the kernel factory refused a call");
  return result;
}

}  // namespace internal

// A handle for launching a kernel. Call `cover` or `grid` first, to set the size of the launch.
class Kernel {
 public:
  Kernel(const ranvier_operation& operation, const char* module, const char* entry)
      : operation_(operation), module_(module), entry_(entry) {}

  // An element-wise launch. With 0 elements, nothing is launched.
  Kernel& cover(int elements) {
    geometry_ = {elements, -1};
    return *this;
  }
  Kernel& grid(int teams) {
    geometry_ = {-1, teams};
    return *this;
  }

  template <class... Arguments>
  void launch(const Arguments&... arguments) const {
    std::string signature;
    const std::vector<ranvier_value> values{pack(arguments, signature)...};
    const ranvier_launch launch{sizeof launch, geometry_, module_, entry_, signature.c_str(), values.data()};
    internal::accepted(operation_.factory->add_launch(operation_.plan, &launch));
  }

 private:
  template <class T>
  static ranvier_value pack(const T& argument, std::string& signature) {
    if constexpr (std::is_floating_point_v<T>) {
      signature += char{RANVIER_A_FLOAT};
      return {.real = static_cast<float>(argument)};
    } else if constexpr (std::is_class_v<T>) {
      signature += char{std::is_same_v<Floats, T> ? RANVIER_WRITE_FLOATS : RANVIER_WRITE_INTS};
      return {.integer = argument.handle};
    } else {
      signature += char{RANVIER_AN_INT};
      return {.integer = static_cast<std::int32_t>(argument)};
    }
  }

  const ranvier_operation& operation_;
  const char* module_;
  const char* entry_;
  ranvier_geometry geometry_{-1, -1};
};

class Plan : public Check {
 public:
  explicit Plan(const ranvier_request& request)
      : Check(request), request_(request), operation_(*request.operation) {}

  // The operands that the key `from` names. Refuses a count outside least..most, with `names` describing them
  // in the error.
  [[nodiscard]] std::vector<Operand> operands(Index least, Index most, const char* names) const {
    if (operation_.operand_count < least || operation_.operand_count > most)
      fail("'from' takes {}, but it has {}", names, operation_.operand_count);
    std::vector<Operand> all;
    for (const ranvier_operand& operand : std::span(operation_.operands, operation_.operand_count))
      all.push_back({operand.buffer,
                     {operand.shape.extents, operand.shape.extents + operand.shape.rank},
                     operand.name});
    return all;
  }
  [[nodiscard]] Operand operand() const { return operands(1, 1, "one operand")[0]; }
  // The number of the step, as one float.
  [[nodiscard]] Floats step() const { return {operation_.step, {1}}; }

  // Whether the plan is for a GPU. Every kernel runs on a CPU and on a GPU, but a plan may divide the work
  // differently for each. Its fields must be the same on both.
  [[nodiscard]] bool is_for_gpu() const { return operation_.is_for_gpu != 0; }

  // Declares a buffer that users and other operators can read. Every operator has the field "out". Without
  // initial values, a field starts at 0.
  Floats field(const char* name, Lengths lengths, Lasts lasts = Lasts::one_step,
               const std::vector<float>& initial = {}) const {
    return add(name, std::move(lengths), lasts, initial);
  }
  template <class T = float>
  [[nodiscard]] Buffer<T> hidden(Lengths lengths, Lasts lasts = Lasts::one_step,
                                 const std::vector<T>& initial = {}) const {
    return add(nullptr, std::move(lengths), lasts, initial);
  }

  // A constant buffer, filled once and shared by all operators that give the same key and size. `make`
  // receives it zeroed.
  Floats table(const std::string& key, Lengths lengths,
               std::function<void(const Sampler&, std::span<float>)> make) const {
    Floats table{0, std::move(lengths)};
    auto fill = [&](std::uint64_t stream, float* out) {
      ranvier_request shared = request_;
      shared.stream = stream;
      make(Sampler(shared), {out, table.shape().size()});
    };
    table.handle = internal::accepted(operation_.factory->add_table(
        operation_.plan, key.c_str(), table.shape().size(),
        [](void* context, std::uint64_t stream, float* out) {
          (*static_cast<decltype(fill)*>(context))(stream, out);
        },
        &fill));
    return table;
  }

  [[nodiscard]] Kernel kernel(const char* module, const char* entry) const {
    return {operation_, module, entry};
  }
  [[nodiscard]] Kernel kernel(const Module& module, const char* entry) const {
    internal::accepted(operation_.factory->add_module(operation_.plan, &module.table()));
    return kernel(module.table().name, entry);
  }

  // Loops over the last `launches` launches, up to `times` rounds. The loop ends early if a round leaves 0 in
  // `gate`.
  void repeat(Index launches, int times, const Ints& gate) const {
    internal::accepted(operation_.factory->repeat(operation_.plan, launches, times, gate.handle));
  }
  // Declares that "out" holds whole numbers, so that connections may take them as spikes.
  void emit(bool graded) const {
    internal::accepted(operation_.factory->emit(operation_.plan, graded ? 1 : 0));
  }

 private:
  template <class T>
  Buffer<T> add(const char* name, Lengths lengths, Lasts lasts, const std::vector<T>& initial) const {
    Buffer<T> buffer{0, std::move(lengths)};
    const std::uint64_t count = buffer.shape().size();
    if (!initial.empty() && initial.size() != count)
      fail("a buffer of shape {} has {} initial values", buffer.shape(), initial.size());
    const ranvier_buffer declared{sizeof declared,
                                  static_cast<Index>(lasts),
                                  std::is_same_v<T, int>,
                                  name,
                                  {buffer.lengths.data(), count, static_cast<Index>(buffer.lengths.size())},
                                  initial.empty() ? nullptr : initial.data()};
    buffer.handle = internal::accepted(operation_.factory->add_buffer(operation_.plan, &declared));
    return buffer;
  }

  const ranvier_request& request_;
  const ranvier_operation& operation_;
};

}  // namespace sdk
}  // namespace ranvier
