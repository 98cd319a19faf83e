// Works out each node's shape from the inputs onward, since what a file declares is often absent or wrong.
#include <algorithm>
#include <deque>

#include "graph.hpp"

namespace ranvier::nir {
namespace {

Extents squeezed(Extents shape) {
  std::erase(shape, 1);
  return shape;
}

// A flat row fits any shape of its size.
bool fits(const Extents& a, const Extents& b) {
  return size_of(a) == size_of(b) &&
         (squeezed(a) == squeezed(b) || squeezed(a).size() == 1 || squeezed(b).size() == 1);
}

Extents declared(const Node& node, const std::string& field) {
  if (!node.has(field) || node.fields.at(field).numbers.values.empty()) return {};
  const std::vector<int> extents = node.integers(field, 0, INT32_MAX);
  return {extents.begin(), extents.end()};
}

std::size_t spatial_rank(const Node& node) { return node.type == "Conv1d" ? 1 : 2; }

Extents weight_shape(const Node& node, std::size_t rank, const char* form) {
  const Extents& given = node.numbers("weight").shape;
  Extents shape = without_leading_ones(given, rank);
  if (shape.size() != rank) refuse("its weight has shape {}, and must be {}", list_text(given), form);
  return shape;
}

// [..., outputs, inputs]
Extents matrix_shape(const Node& node) {
  const std::size_t rank = without_leading_ones(node.numbers("weight").shape, 2).size();
  return weight_shape(node, std::max<std::size_t>(rank, 2), "[outputs, inputs]");
}

Extents matrix_input(const Node& node) {
  Extents shape = matrix_shape(node);
  shape.erase(shape.end() - 2);
  return shape;
}

// For height and width. A Conv1d has only a width, and `unused` for its height.
std::array<std::int64_t, 2> pair_of(const Node& node, const std::string& field, int min, int unused) {
  if (!node.has(field)) return {unused, unused};
  const std::vector<int> given = node.integers(field, min, max_extent);
  if (given.size() > spatial_rank(node))
    refuse("its {} has {} numbers, for {} axes", field, given.size(), spatial_rank(node));
  return {spatial_rank(node) == 1 ? unused : given.front(), given.back()};
}

// Fills in the axes of a kernel whose taps are known.
void slide(Node& node, const Extents& input) {
  const bool is_named = node.has("padding") && node.fields.at("padding").texts.size() == 1;
  const std::string name = is_named ? node.fields.at("padding").texts[0] : "valid";
  if (name != "same" && name != "valid")
    refuse("its padding is {}, and must be numbers, 'same' or 'valid'", quote(name));
  for (int i = 0; i < 2; ++i) {
    Axis& axis = node.kernel.axes[i];
    axis.source = i == 1 ? input.back() : spatial_rank(node) == 1 ? 1 : input[input.size() - 2];
    axis.stride =
        node.role == Role::pool && !node.has("stride") ? axis.taps : pair_of(node, "stride", 1, 1)[i];
    axis.dilation = pair_of(node, "dilation", 1, 1)[i];
    const std::int64_t zeros = name == "same" ? axis.span() - 1
                               : is_named     ? 0
                                              : 2 * pair_of(node, "padding", 0, 0)[i];
    if (name == "same" && axis.stride != 1) refuse("the padding 'same' needs a stride of 1, as in PyTorch");
    if (axis.source + zeros < axis.span()) {
      refuse("its window spans {}, which does not fit its input of shape {}", axis.span(), list_text(input));
    }
    if (axis.span() > max_extent)
      refuse("its window spans {}, past the limit of {}", axis.span(), max_extent);
    axis.padding = zeros / 2;
    axis.target = (axis.source + zeros - axis.span()) / axis.stride + 1;
  }
  node.shape = input;
  node.shape.back() = node.kernel.axes[1].target;
  if (spatial_rank(node) == 2) node.shape[input.size() - 2] = node.kernel.axes[0].target;
}

class Shaper {
 public:
  Shaper(Graph& graph, const ImportOptions& options, Report& report)
      : graph_(graph), options_(options), report_(report) {}

  void run() {
    for (Node& node : graph_) {
      if (node.role == Role::input) spread_from(node, {});
    }
    for (Node& node : graph_) {
      if (!node.shape.empty() || (node.role != Role::linear && node.role != Role::neuron)) continue;
      spread_from(node, at_place(node.place(), [&] {
                    return node.role == Role::linear ? matrix_input(node) : parameter_shape(node);
                  }));
      if (node.role == Role::neuron) warn(node, "no Input leads to it");
    }
    for (const Node& node : graph_) {
      if (node.shape.empty()) refuse("{}: no Input leads to it", node.place());
      for (const std::size_t source : node.from) {
        const Node& first = graph_[node.from[0]];
        if (fits(graph_[source].shape, first.shape)) continue;
        refuse("{}: it adds inputs whose shapes do not fit: {} from {}, and {} from {}", node.place(),
               list_text(first.shape), quote(first.name), list_text(graph_[source].shape),
               quote(graph_[source].name));
      }
      if (!node.from.empty() && size_of(graph_[node.from[0]].shape) != input_sizes_.at(&node)) {
        refuse("{}: it takes {} values, which does not fit the shape {} from {}", node.place(),
               input_sizes_.at(&node), list_text(graph_[node.from[0]].shape),
               quote(graph_[node.from[0]].name));
      }
    }
  }

 private:
  void warn(const Node& node, const std::string& text) {
    report_.warnings.push_back(node.place() + ": " + text);
  }

  void spread_from(Node& first, const Extents& input) {
    const auto settle = [&](Node& node, const Extents& given, const std::string& place) {
      at_place(place, [&] {
        input_sizes_[&node] = size_of(given);
        shape(node, given);
        size_of(node.shape);
      });
    };
    settle(first, input, first.place());
    for (std::deque<const Node*> open{&first}; !open.empty(); open.pop_front()) {
      for (const std::size_t target : open.front()->to) {
        Node& node = graph_[target];
        if (!node.shape.empty()) continue;
        const char* advice =
            open.front()->role == Role::input ? ", whose shape --input-shape can replace" : "";
        settle(node, open.front()->shape,
               fmt::format("{}, after {}{}", node.place(), quote(open.front()->name), advice));
        open.push_back(&node);
      }
    }
  }

  void shape(Node& node, const Extents& input) {
    node.shape = input;
    switch (node.role) {
      case Role::input: return shape_input(node);
      case Role::output: return check_output(node);
      case Role::nested_port: return;
      case Role::flatten: return flatten(node);
      case Role::linear: return multiply(node, input);
      case Role::conv: return convolve(node, input);
      case Role::pool: return pool(node, input);
      default: return match_parameters(node);
    }
  }

  // The first node after an Input that does more than act on each element alone.
  [[nodiscard]] const Node* first_reshaper(const Node& input) const {
    std::vector<bool> is_seen(graph_.size());
    for (std::deque<std::size_t> open(input.to.begin(), input.to.end()); !open.empty(); open.pop_front()) {
      const Node& node = graph_[open.front()];
      if (node.role == Role::flatten || node.role == Role::linear || node.role == Role::conv ||
          node.role == Role::pool)
        return &node;
      if (!is_seen[open.front()]) open.insert(open.end(), node.to.begin(), node.to.end());
      is_seen[open.front()] = true;
    }
    return nullptr;
  }

  // How many of an Input's leading axes count samples or time.
  [[nodiscard]] std::size_t batch_axes(const Node& input, const Extents& shape) const {
    const Node* next = first_reshaper(input);
    const auto beyond = [&](std::size_t rank) { return shape.size() - std::min(rank, shape.size()); };
    const std::size_t ones = shape.size() - without_leading_ones(shape, 1).size();
    if (next == nullptr) return shape.size() % 2 == 0 ? std::min<std::size_t>(ones, 1) : 0;
    return at_place(next->place(), [&]() -> std::size_t {
      if (next->role == Role::linear) {
        const Extents taken = matrix_input(*next);
        return shape.back() == taken.back() ? beyond(taken.size()) : ones;
      }
      if (next->role != Role::flatten) return beyond(spatial_rank(*next) + 1);
      return ones != 0 && (shape.size() > 3 || dimension(*next, "start_dim", 1) > 0) ? 1 : 0;
    });
  }

  void shape_input(Node& node) {
    if (const Extents* given = option_for(options_.input_shapes, node.name);
        given != nullptr && !given->empty()) {
      node.shape = *given;
      return;
    }
    const Extents whole = declared(node, "shape");
    if (whole.empty()) refuse("it declares no shape; give one as the input shape");
    const auto dropped = static_cast<std::ptrdiff_t>(batch_axes(node, whole));
    node.shape.assign(whole.begin() + dropped, whole.end());
    if (dropped == 0) return;
    has_batch_axis_ = true;
    const bool are_ones = std::count(whole.begin(), whole.begin() + dropped, 1) == dropped;
    (are_ones ? report_.notes : report_.warnings)
        .push_back(fmt::format("{}: its shape {} is taken as {} with a batch axis", node.place(),
                               list_text(whole), list_text(node.shape)));
  }

  void check_output(const Node& node) {
    const Extents whole = declared(node, "shape");
    if (whole.empty() || squeezed(whole) == squeezed(node.shape)) return;
    warn(node, fmt::format("it declares the shape {}, but gets {}, which is what its probe records",
                           list_text(whole), list_text(node.shape)));
  }

  static int dimension(const Node& node, const std::string& field, int usual) {
    return node.has(field) ? node.integers(field, -8, 8)[0] : usual;
  }

  void flatten(Node& node) const {
    const auto rank = static_cast<int>(node.shape.size());
    const int given_start = dimension(node, "start_dim", 1);
    const bool counts_batch = (has_batch_axis_ && given_start != 0) || given_start >= rank ||
                              declared(node, "input_type").size() > node.shape.size();
    const auto axis = [&](int given) { return given < 0 ? given + rank : given - (counts_batch ? 1 : 0); };
    const int start = std::max(axis(given_start), 0);
    const int end = axis(dimension(node, "end_dim", -1));
    if (start > end || end >= rank)
      refuse("its start_dim and end_dim do not fit its input of shape {}", list_text(node.shape));
    for (int i = start + 1; i <= end; ++i) node.shape[start] *= node.shape[i];
    node.shape.erase(node.shape.begin() + start + 1, node.shape.begin() + end + 1);
  }

  void multiply(Node& node, const Extents& input) {
    const Extents matrix = matrix_shape(node);
    const std::uint64_t taken = size_of(matrix_input(node));
    if (size_of(input) != taken) {
      refuse("its weight of shape {} takes {} values, which does not fit its input of shape {}",
             list_text(matrix), taken, list_text(input));
    }
    if (squeezed(input).size() >= matrix.size()) {
      report_.notes.push_back(
          fmt::format("{}: its input of shape {} is flattened", node.place(), list_text(input)));
    }
    node.shape.assign(matrix.begin(), matrix.end() - 1);
  }

  void convolve(Node& node, const Extents& given) {
    const std::size_t rank = spatial_rank(node);
    const Extents weights = weight_shape(
        node, rank + 2,
        rank == 1 ? "[outputs, inputs / groups, width]" : "[outputs, inputs / groups, height, width]");
    Kernel& kernel = node.kernel;
    kernel.groups = node.has("groups") ? node.integers("groups", 1, INT32_MAX)[0] : 1;
    kernel.outputs = weights[0];
    kernel.inputs = weights[1] * kernel.groups;
    if (kernel.outputs % kernel.groups != 0)
      refuse("its {} groups do not divide its {} output channels", kernel.groups, kernel.outputs);
    kernel.axes[0].taps = rank == 1 ? 1 : weights[2];
    kernel.axes[1].taps = weights.back();
    kernel.weights = node.numbers("weight").values;

    Extents expected = declared(node, "input_shape");
    if (expected.size() == rank) expected.insert(expected.begin(), kernel.inputs);
    expected = without_leading_ones(expected, rank + 1);
    Extents input = without_leading_ones(given, rank + 1);
    if (input.size() == 1 && expected.size() == rank + 1 && size_of(expected) == input[0]) input = expected;
    if (input.size() == rank) input.insert(input.begin(), 1);
    if (input.size() != rank + 1 || std::cmp_not_equal(input[0], kernel.inputs)) {
      refuse("it takes {} channels of {} axes, which does not fit its input of shape {}", kernel.inputs, rank,
             list_text(given));
    }
    if (!expected.empty() && expected != input) {
      warn(node, fmt::format("it declares an input of shape {}, but gets {}", list_text(expected),
                             list_text(input)));
    }
    slide(node, input);
    node.shape[0] = kernel.outputs;
  }

  static void pool(Node& node, const Extents& input) {
    if (input.size() < 2)
      refuse("it pools over height and width, which does not fit its input of shape {}", list_text(input));
    if (!node.has("kernel_size")) refuse("it has no field 'kernel_size'");
    Kernel& kernel = node.kernel;
    for (int i = 0; i < 2; ++i) kernel.axes[i].taps = pair_of(node, "kernel_size", 1, 1)[i];
    slide(node, input);
    kernel.inputs = kernel.outputs = kernel.groups = size_of({input.begin(), input.end() - 2});
    kernel.weights.assign(
        size_of({static_cast<std::uint64_t>(kernel.groups), static_cast<std::uint64_t>(kernel.taps())}),
        node.type == "AvgPool2d" ? 1.0 / kernel.taps() : 1);
  }

  // A neuron node's shape is that of its largest parameter.
  static Extents parameter_shape(const Node& node) {
    const RealTensor* largest = nullptr;
    for (const auto& [field, item] : node.fields) {
      if (field != "input_type" &&
          item.numbers.values.size() > (largest == nullptr ? 1 : largest->values.size()))
        largest = &item.numbers;
    }
    return largest == nullptr ? Extents{1} : without_leading_ones(largest->shape, 1);
  }

  // Parameters of another size are broadcast, or refused, when they are read.
  static void match_parameters(Node& node) {
    const Extents own = parameter_shape(node);
    if (size_of(own) == size_of(node.shape)) {
      if (!fits(own, node.shape))
        refuse("its parameters have shape {}, which does not fit its input of shape {}", list_text(own),
               list_text(node.shape));
      if (squeezed(own) != squeezed(node.shape)) node.shape = own;
    }
    for (const auto& [field, item] : node.fields) {
      if (field != "input_type" && field != "reset") std::ignore = node.per_element(field, true);
    }
  }

  Graph& graph_;
  const ImportOptions& options_;
  Report& report_;
  std::map<const Node*, std::uint64_t> input_sizes_;
  bool has_batch_axis_ = false;
};

}  // namespace

void infer_shapes(Graph& graph, const ImportOptions& options, Report& report) {
  for (const auto& [name, shape] : options.input_shapes) {
    if (!name.empty()) find_node(graph, Role::input, name, "the input shape");
  }
  Shaper(graph, options, report).run();
}

}  // namespace ranvier::nir
