// What neuron and connection models share: their members, their checks, and the recording of their hooks.
#pragma once

#include <ranvier/abi/dendrites.h>

#include <cstdint>
#include <ranvier/sdk/value.hpp>
#include <span>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace ranvier {
inline namespace sdk {

using Index = std::uint32_t;

// The extents of a population or of an array. A single number has rank 0.
class Shape {
 public:
  Shape() = default;
  explicit Shape(const ranvier_shape& shape) : extents_(shape.extents, shape.rank), size_(shape.count) {}

  [[nodiscard]] std::size_t rank() const { return extents_.size(); }
  [[nodiscard]] std::uint64_t size() const { return size_; }
  std::uint64_t operator[](std::size_t axis) const {
    if (axis >= rank()) {
      throw std::out_of_range("axis " + std::to_string(axis) + " of a shape of rank " +
                              std::to_string(rank()));
    }
    return extents_[axis];
  }

  [[nodiscard]] bool is(std::span<const std::uint64_t> extents) const {
    return std::equal(extents_.begin(), extents_.end(), extents.begin(), extents.end());
  }
  [[nodiscard]] bool is(std::initializer_list<std::uint64_t> extents) const {
    return is(std::span(extents.begin(), extents.size()));
  }
  [[nodiscard]] bool is(const Shape& other) const { return is(other.extents_); }

  friend std::ostream& operator<<(std::ostream& out, const Shape& shape) {
    out << '[';
    for (std::size_t axis = 0; axis < shape.rank(); ++axis) out << (axis == 0 ? "" : ", ") << shape[axis];
    return out << ']';
  }

 private:
  std::span<const std::uint64_t> extents_;
  std::uint64_t size_ = 0;
};

namespace internal {

// Replaces each {} by the next argument.
template <class... Arguments>
std::string fill_in(std::string_view pattern, const Arguments&... arguments) {
  std::ostringstream out;
  out.precision(12);
  [[maybe_unused]] const auto put = [&](const auto& argument) {
    const std::size_t hole = pattern.find("{}");
    out << pattern.substr(0, hole) << argument;
    pattern.remove_prefix(hole == std::string_view::npos ? pattern.size() : hole + 2);
  };
  (put(arguments), ...);
  out << pattern;
  return out.str();
}

struct Refusal : std::runtime_error {
  Refusal(const char* at_fault, const std::string& message) : std::runtime_error(message), key(at_fault) {}
  const char* key;
};

[[noreturn]] inline void refuse_at(SourceLine at, std::string_view cause) {
  const std::string_view file = at.file;
  throw Refusal(nullptr, fill_in("{}:{}: {}", file.substr(file.rfind('/') + 1), at.line, cause));
}

// Adds a variable that users do not see, and returns its handle.
inline int add_scratch(const ranvier_request& request, const std::string& name, std::uint32_t side,
                       std::uint32_t width = 1, int fill = 0) {
  const ranvier_variable variable{sizeof variable, RANVIER_SCRATCH, side,  width, name.c_str(),
                                  Bounds{}.min,    Bounds{}.max,    &fill, 1,     0};
  return request.host->add_variable(request.builder, &variable);
}

}  // namespace internal

class Check;
class Model;

// A key of the network file.
class Key {
 public:
  Key(const Key&) = delete;
  Key& operator=(const Key&) = delete;

  [[nodiscard]] const char* key() const { return parameter_.name; }
  // Whether the user wrote this key.
  [[nodiscard]] bool given() const { return argument_->given != 0; }

 protected:
  Key(Model* model, const ranvier_parameter& parameter);
  virtual ~Key() = default;

  [[nodiscard]] const ranvier_argument& argument() const { return *argument_; }

 private:
  friend class Model;
  // Runs before the model's own `check`, in the order of the members.
  virtual void verify(const Check& /*c*/) {}

  ranvier_parameter parameter_;
  const ranvier_argument* argument_ = nullptr;
};

// A variable or a field.
class Storage {
 public:
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool exists() const { return !omitted_; }
  // [in prepare] Leaves this variable or field out of the object, so that it takes no memory.
  void omit() { omitted_ = true; }

 protected:
  // `heading` is the title under which `ranvier plugins` lists this member, or null to leave it unlisted.
  Storage(Model* model, std::string name, const char* heading);
  virtual ~Storage() = default;

 private:
  friend class Model;
  virtual void declare(const ranvier_request& request) = 0;

  std::string name_;
  const char* heading_;
  bool omitted_ = false;
};

// Refuses or warns about what the user wrote. The host adds the file, the line and the object's name.
class Check {
 public:
  explicit Check(const ranvier_request& request) : request_(request) {}

  [[nodiscard]] Shape pre() const { return Shape(request_.source); }
  [[nodiscard]] Shape post() const { return Shape(request_.target); }
  // Whether the source's spikes carry payloads that the network wants delivered.
  [[nodiscard]] bool pre_is_graded() const { return request_.source_is_graded != 0; }
  // Whether the network sets overflow = "wrap" for this object.
  [[nodiscard]] bool may_wrap() const { return request_.must_not_wrap == 0; }
  // Whether a connection's `to` names a DA, and so does not take the target's first.
  [[nodiscard]] bool names_dendrite() const {
    const auto* host =
        static_cast<const ranvier_dendrites_host*>(request_.host->extension(RANVIER_DENDRITES));
    if (host == nullptr) fail("it needs a later release of Ranvier");
    return host->is_named(request_.builder) != 0;
  }

  template <class... Arguments>
  [[noreturn]] void fail(std::string_view pattern, const Arguments&... arguments) const {
    throw internal::Refusal(nullptr, internal::fill_in(pattern, arguments...));
  }
  template <class... Arguments>
  [[noreturn]] void fail(const Key& at, std::string_view pattern, const Arguments&... arguments) const {
    throw internal::Refusal(at.key(), internal::fill_in(pattern, arguments...));
  }
  template <class... Arguments>
  void warn(const Key& at, std::string_view pattern, const Arguments&... arguments) const {
    request_.host->warn(request_.builder, at.key(), internal::fill_in(pattern, arguments...).c_str());
  }

 private:
  const ranvier_request& request_;
};

// The host's integer samplers. A draw depends on the seed, the object's name, `row` and `purpose` alone.
class Sampler {
 public:
  explicit Sampler(const ranvier_request& request) : request_(request) {}

  void uniform(Index row, Index purpose, Bounds bounds, std::span<int> out) const {
    request_.host->draw_uniform(request_.stream, row, purpose, bounds.min, bounds.max, out.size(),
                                out.data());
  }

  // Picks each of 0..candidates-1 with a probability, in rising order.
  void subset(Index row, Index purpose, double probability, Index candidates, std::vector<Index>& out) const {
    const auto draw = [&] {
      return request_.host->draw_subset(request_.stream, row, purpose, probability, candidates,
                                        static_cast<Index>(out.size()), out.data());
    };
    out.resize(static_cast<std::size_t>(probability * candidates * 1.25) + 32);
    const std::size_t room = out.size();
    out.resize(draw());
    if (out.size() > room) draw();
  }

 private:
  const ranvier_request& request_;
};

// The base of Neuron and Connection. Members register themselves with it, so a model is never copied.
class Model {
 public:
  Model() = default;
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  virtual ~Model() = default;

  // Checks the parameters against each other; their types and ranges are already checked.
  virtual void check(Check& /*c*/) const {}
  // Runs after `check`, to derive constants and to size variables and fields from the parameters.
  virtual void prepare(Check& /*c*/) {}

  [[nodiscard]] std::vector<const ranvier_parameter*> parameters() const {
    std::vector<const ranvier_parameter*> all;
    all.reserve(keys_.size());
    for (const Key* key : keys_) all.push_back(&key->parameter_);
    return all;
  }

  [[nodiscard]] std::string members() const {
    std::string line;
    for (const std::string_view heading : {"DAs", "variables", "counters", "fields"}) {
      std::string names;
      for (const Storage* storage : storage_) {
        if (storage->heading_ == nullptr || storage->heading_ != heading) continue;
        names += (names.empty() ? "" : ", ") + storage->name_;
      }
      if (!names.empty()) line += internal::fill_in("{}{}: {}", line.empty() ? "" : "; ", heading, names);
    }
    return line;
  }

  void build(const ranvier_request& request) {
    if (request.size < sizeof request || request.host->size < sizeof(ranvier_host))
      throw internal::Refusal(nullptr, "it needs a later release of Ranvier");
    request_ = &request;
    for (std::size_t i = 0; i < keys_.size(); ++i) keys_[i]->argument_ = request.arguments[i];
    attach();
    Check c(request);
    for (Key* key : keys_) key->verify(c);
    check(c);
    prepare(c);
    begin_storage();
    for (Storage* storage : storage_) {
      if (storage->exists()) storage->declare(request);
    }
    lower();
  }

  virtual void put_rows(Index /*first*/, Index /*count*/, ranvier_sink* /*sink*/) const {}
  [[nodiscard]] const ranvier_request& request() const { return *request_; }
  // [from check on] The length of the network's step, in ms.
  [[nodiscard]] double dt() const { return request_->dt; }

 protected:
  [[nodiscard]] Sampler draw() const { return Sampler(*request_); }

  // A constructor sets this to apply the network's `overflow` mode to all arithmetic of the update and of
  // passes, and not only to the arithmetic inside a `fit`.
  bool checks_overflow = false;

 private:
  friend class Key;
  friend class Storage;
  virtual void attach() = 0;
  virtual void begin_storage() {}
  virtual void lower() = 0;

  std::vector<Key*> keys_;
  std::vector<Storage*> storage_;
  const ranvier_request* request_ = nullptr;
};

inline Key::Key(Model* model, const ranvier_parameter& parameter) : parameter_(parameter) {
  model->keys_.push_back(this);
}

inline Storage::Storage(Model* model, std::string name, const char* heading)
    : name_(std::move(name)), heading_(heading) {
  model->storage_.push_back(this);
}

namespace internal {

inline ranvier_program program_for(std::uint32_t hook) {
  ranvier_program program{};
  program.size = sizeof program;
  program.hook = hook;
  program.period = program.repeat = 1;
  program.gate = program.source_flag = program.target_flag = RANVIER_NO_VARIABLE;
  return program;
}

inline void submit(const ranvier_request& request, ranvier_program program, const Recorder& recorder) {
  program.code = recorder.code.data();
  program.length = static_cast<std::uint32_t>(recorder.code.size());
  program.lines = recorder.lines.data();
  program.line_count = static_cast<std::uint32_t>(recorder.lines.size());
  request.host->add_program(request.builder, &program);
}

}  // namespace internal
}  // namespace sdk
}  // namespace ranvier
