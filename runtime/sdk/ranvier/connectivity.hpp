// Members that give a connection type the wiring rules of docs/reference/wiring.md. The host does the work.
#pragma once

#include <ranvier/abi/connectivity.h>
#include <bit>

#include <ranvier/connection.hpp>

namespace ranvier {
inline namespace sdk {

namespace internal {

constexpr double unbounded = std::numeric_limits<double>::max();

struct RuleKeySpec {
  const char* name;
  std::uint32_t type;
  std::uint32_t flags;
  double max;
  const char* doc;
};

// The keys of the rules, apart from `probability` and `self_connections`.
inline constexpr RuleKeySpec rule_keys[] = {
    {"one_to_one", RANVIER_FLAG, 0, 1, "Rule: source i reaches target i"},
    {"indegree", RANVIER_INTEGER, RANVIER_ARRAY, unbounded, "Rule: each target has so many random sources"},
    {"outdegree", RANVIER_INTEGER, RANVIER_ARRAY, unbounded, "Rule: each source has so many random targets"},
    {"with_replacement", RANVIER_FLAG, 0, 1, "With a degree: a pair may be drawn more than once"},
    {"radius", RANVIER_REAL, 0, unbounded, "Rule: only pairs within this distance"},
    {"falloff", RANVIER_TEXT, 0, 0,
     "Rule: the chance falls with distance, as gaussian(std) or exponential(beta)"},
    {"period", RANVIER_REAL, RANVIER_ARRAY, unbounded, "The length after which each axis wraps round, or 0"},
    {"pre", RANVIER_INTEGER, RANVIER_ARRAY, unbounded,
     "Rule: each synapse's source, or the table's column(NAME)"},
    {"post", RANVIER_INTEGER, RANVIER_ARRAY, unbounded, "and its target"},
    {"table", RANVIER_TEXT, 0, 0, "Rule: a table with a row for each synapse"},
    {"columns", RANVIER_TEXT, 0, 0, "The names of its columns, if it has no heading"}};

inline ranvier_parameter read_by_host(const RuleKeySpec& spec) {
  ranvier_parameter parameter =
      number<double>(spec.name, {.min = 0, .max = spec.max, .optional = true, .doc = spec.doc},
                     spec.flags | RANVIER_HOST_READS);
  parameter.type = spec.type;
  return parameter;
}

struct RuleKey : Key {
  RuleKey(Model* model, const ranvier_parameter& parameter) : Key(model, parameter) {}
  ~RuleKey() override = default;
};

// One row's numbers on their way to a field.
class FieldValues {
 public:
  FieldValues(const Field& field, std::vector<double> values, double constant,
              const std::function<double(double)>& convert)
      : field_(field), values_(std::move(values)), constant_(convert ? convert(constant) : constant) {
    if (convert) std::ranges::transform(values_, values_.begin(), convert);
  }

  FieldValue operator[](std::size_t synapse) const {
    const double value = values_.empty() ? constant_ : values_[synapse];
    return field_(field_.is_real() ? std::bit_cast<int>(static_cast<float>(value)) : static_cast<int>(value));
  }

 private:
  const Field& field_;
  std::vector<double> values_;  // empty if all are `constant_`
  double constant_;
};

}  // namespace internal

struct ConnectivitySpec {
  // Offers only `probability`, which is then required, and `self_connections`. Rows are never dense.
  bool only_probability = false;
  // The purpose of its draws, as `draw()` takes one. By default it is one that the model's own never have.
  Index purpose = RANVIER_ANY_PURPOSE;
};

template <class T>
class PerSynapse;

// Gives the numbers of a key for a field, from a row's source and targets.
using Filling = std::function<internal::FieldValues(Index, std::span<const Index>)>;

// The keys that say which synapses exist. If every pair has one, it sets the connection's `rows` to
// Rows::dense, before `check` and `prepare` run.
class Connectivity : private Key {
 public:
  explicit Connectivity(Connection* connection, const ConnectivitySpec& spec = {})
      : Key(connection, internal::number<double>("probability",
                                                 {.min = 0,
                                                  .max = 1,
                                                  .optional = !spec.only_probability,
                                                  .doc = "Rule: the chance of each pair"},
                                                 RANVIER_HOST_READS)),
        connection_(connection),
        spec_(spec) {
    keys_.reserve(std::size(internal::rule_keys) + 1);
    add_key(internal::number<bool>("self_connections",
                                   {.fallback = true, .doc = "Whether a neuron may reach itself"},
                                   RANVIER_HOST_READS));
    if (spec.only_probability) return;
    for (const internal::RuleKeySpec& rule_key : internal::rule_keys)
      add_key(internal::read_by_host(rule_key));
  }
  ~Connectivity() override = default;

  // The targets of a source's synapses. They stay valid until this thread asks again.
  [[nodiscard]] std::span<const Index> targets(Index source) const {
    const Index* first = nullptr;
    std::uint64_t count = 0;
    if (host_->targets(rule_, source, &first, &count) == 0)
      throw std::runtime_error("there is no such source, or no memory for its row");
    return {first, count};
  }

  // Gives a whole row: `connectivity.add_row(source, r, given_weights.into(weights))`.
  template <std::same_as<Filling>... Fillings>
  void add_row(Index source, Row& r, const Fillings&... fillings) const {
    const std::span<const Index> row = targets(source);
    r.needs_fields() ? add_synapses(row, r, fillings(source, row)...) : add_synapses(row, r);
  }

 private:
  template <class T>
  friend class PerSynapse;

  void add_key(const ranvier_parameter& parameter) {
    keys_.push_back(std::make_unique<internal::RuleKey>(connection_, parameter));
  }

  void verify(const Check& c) override {
    const ranvier_request& request = connection_->request();
    host_ = static_cast<const ranvier_connectivity_host*>(request.host->extension(RANVIER_CONNECTIVITY));
    if (host_ == nullptr) c.fail("it needs a later release of Ranvier");
    std::uint32_t is_full = 0;
    rule_ = host_->open(request.builder, spec_.purpose, &is_full);
    if (rule_ == nullptr) c.fail("its wiring was refused");
    if (is_full != 0 && !spec_.only_probability) connection_->rows = Rows::dense;
  }

  template <class... Columns>
  void add_synapses(std::span<const Index> row, Row& r, const Columns&... columns) const {
    if (connection_->rows == Rows::dense) {
      for (std::size_t i = 0; i < row.size(); ++i) r.add(columns[i]...);
    } else {
      for (std::size_t i = 0; i < row.size(); ++i) r.add(row[i], columns[i]...);
    }
  }

  Connection* connection_;
  ConnectivitySpec spec_;
  std::vector<std::unique_ptr<internal::RuleKey>> keys_;
  const ranvier_connectivity_host* host_ = nullptr;
  const ranvier_connectivity* rule_ = nullptr;
};

// An int or a double for each synapse: one number, [low, high], a matrix, a list, a distribution, a function
// of distance or a table's column. Declare it after the Connectivity.
template <class T>
class PerSynapse : public Key {
 public:
  PerSynapse(Model* model, const Connectivity& connectivity, const char* name, const NumberSpec<T>& spec,
             Index purpose = RANVIER_ANY_PURPOSE)
      : Key(model, internal::number(name, spec, RANVIER_ARRAY | RANVIER_HOST_READS)),
        connectivity_(connectivity),
        purpose_(purpose) {}

  // No synapse's number lies outside these.
  [[nodiscard]] T least() const { return static_cast<T>(least_); }
  [[nodiscard]] T greatest() const { return static_cast<T>(greatest_); }
  [[nodiscard]] Bounds bounds() const
    requires std::is_same_v<T, int>
  {
    return {least(), greatest()};
  }

  // The numbers of a source's synapses, whose `targets` the Connectivity gave. Those of an int key are whole.
  [[nodiscard]] std::vector<double> of(Index source, std::span<const Index> targets) const {
    std::vector<double> numbers(targets.size());
    if (connectivity_.host_->values(values_, source, targets.data(), targets.size(), numbers.data()) == 0)
      throw std::runtime_error("the targets are not those of the source, or there is no memory");
    return numbers;
  }

  // For Connectivity::add_row.
  [[nodiscard]] Filling into(const Field& field) const
    requires std::is_same_v<T, int>
  {
    return into(field, nullptr);
  }
  template <std::derived_from<RealField> Target>
  [[nodiscard]] Filling into(const Target& field) const {
    return into(field.as_bits(), nullptr);
  }
  // Passes each number through a function, such as one from ms to steps. For an integer field it must give
  // whole numbers.
  [[nodiscard]] Filling into(const Field& field, std::function<double(double)> convert) const {
    return [this, &field, convert = std::move(convert)](Index source, std::span<const Index> targets) {
      return internal::FieldValues(field, least_ == greatest_ ? std::vector<double>() : of(source, targets),
                                   least_, convert);
    };
  }

 private:
  void verify(const Check& c) override {
    if (connectivity_.rule_ == nullptr) c.fail("it declares '{}' before its Connectivity", key());
    values_ = connectivity_.host_->open_values(connectivity_.connection_->request().builder, key(), purpose_,
                                               &least_, &greatest_);
    if (values_ == nullptr) c.fail(*this, "it was refused");
  }

  const Connectivity& connectivity_;
  Index purpose_;
  const ranvier_synapse_values* values_ = nullptr;
  double least_ = 0;
  double greatest_ = 0;
};

}  // namespace sdk
}  // namespace ranvier
