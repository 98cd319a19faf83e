// Brings in a trained network from a NIR file, and runs data sets through it. docs/guides/nir.md is its
// guide.
//
// A row is one step of the NIR graph, dt long. Rows count from 0.
#pragma once

#include <ranvier/events.hpp>
#include <ranvier/session.hpp>

namespace ranvier::nir {

// Is told what is being done, and how many of all the samples are. It returns false to stop.
using Progress = std::function<bool(std::string_view activity, std::size_t done, std::size_t total)>;

// [rows, *shape] in the graph's own units, or events, which are counted into rows.
using Sample = std::variant<RealTensor, Events, EventStream>;

struct DataSet {
  // A file of samples or a folder of sample files, for an input of that shape. Without a file of labels, a
  // folder's come from its labels.csv, or from subfolders that are named by number.
  static DataSet open(const std::filesystem::path& samples, const Extents& shape, const Framing& framing = {},
                      const std::filesystem::path& labels = {});
  // [samples, rows, *shape] or one sample's [rows, *shape]; with Framing::repeat, [samples, *shape].
  static DataSet of(RealTensor samples, const Extents& shape, const Framing& framing = {});

  std::vector<std::string> names;  // one for each sample
  std::vector<int> labels;         // the same, or none
  std::function<Sample(std::size_t)> sample;
  Framing framing;
  std::vector<std::string> warnings;  // of files that are not used
};

// An input or a probe of the network.
struct Port {
  std::string name;
  std::string node;
  Extents shape;
  double scale = 1;           // the integer that stands for 1.0
  std::uint64_t latency = 0;  // of an output: its probe's row latency + i * steps_per_row answers row i
  std::int64_t limit = 0;     // of an input: no sum can wrap while its integers stay within this
};

// What an evaluation needs to know of the report's layers and connections, in order to measure them.
struct Topology {
  struct Layer {
    std::uint64_t depth = 0;
    bool is_spiking = false;
  };
  struct Connection {
    std::vector<std::string> nodes;
    bool is_recurrent = false;
  };

  std::map<std::string, Layer> layers;
  std::map<std::string, Connection> connections;
};

struct Ports {
  // Those of the folder that Imported::save wrote.
  static Ports load(const std::filesystem::path& folder);

  // An empty name stands for the only one.
  [[nodiscard]] const Port& input(const std::string& name = "") const;
  [[nodiscard]] const Port& output(const std::string& name = "") const;

  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Port> probes;         // those of ImportOptions::probes
  std::uint64_t steps_per_row = 1;  // above 1 only if a loop passes through several layers
  Topology topology = {};
};

// Samples by the name of their input, which may be empty if the network has one.
using DataSets = std::map<std::string, DataSet>;

struct ImportOptions {
  std::optional<double> dt;  // of the training; files of snnTorch, Sinabs and Rockpool need none with `tool`
  // These three maps are by node, and the empty name stands for all the others.
  std::map<std::string, std::string> resets = {};    // by default the tool's
  std::map<std::string, double> input_scales = {};   // by default 1
  std::map<std::string, Extents> input_shapes = {};  // in place of what the file declares
  int weight_bits = 16;
  std::vector<std::string> probes = {};  // further nodes to record
  std::uint64_t max_unpacked_bytes = 1 << 30;
  // Gives the samples on which the float and the integer model are compared, once the inputs are known.
  std::function<DataSets(const Ports&)> samples = {};
  bool calibrate = false;      // takes the ranges of inputs and state from those samples
  std::string device = "cpu";  // which runs the integer model of that comparison
  Progress progress = {};
  std::filesystem::path home = home_folder();
  // The one that wrote the file: snntorch, norse, sinabs, rockpool or spikingjelly; or nir, for its literal
  // meaning.
  std::string tool = {};
  // What a file cannot say, by node as above.
  std::map<std::string, double> floors = {};    // of v; -infinity for none
  std::map<std::string, int> most_spikes = {};  // in a step; 0 for any number
  std::map<std::string, bool> norm_inputs = {};
  std::map<std::string, bool> membrane_outputs = {};  // its Output takes v, and not spikes
  // By output, the tool's own [samples, rows, *shape] for `samples`. The import finds the settings that give
  // it.
  std::map<std::string, RealTensor> expected = {};
};

struct Report {
  struct Layer {
    std::string name;
    std::string node;
    std::string type;
    Extents shape;
    std::string reset;          // empty if it has no threshold
    std::uint64_t depth = 0;    // in steps after the input
    double scale = 1;           // the integer v that stands for 1.0
    double range = 0;           // where v saturates
    std::string settings = {};  // of its firing, beside the rule
  };

  struct Connection {
    std::string name;
    std::vector<std::string> nodes;  // that were folded into it
    std::string form;                // matrix, list or kernel
    std::uint64_t weights = 0;       // that were not 0
    std::uint64_t zeroed = 0;
    int bits = 0;  // that the largest takes
    double scale = 1;
    double largest_error = 0;
    double relative_error = 0;  // the norm of the errors, over that of the weights
    std::uint64_t longest_delay = 0;
    bool is_recurrent = false;
  };

  // Of one layer's spikes, or of its v if it has no threshold.
  struct Difference {
    std::string layer;
    bool is_spiking = false;
    double float_spikes = 0;
    double integer_spikes = 0;
    std::uint64_t cells = 0;  // rows of a neuron that differ; for v, by more than 1% of the sample's peak
    double largest_error = 0;
    double peak = 0;  // of the float model's state
    std::int64_t saturated = 0;
  };

  struct Comparison {
    std::size_t samples = 0;
    std::size_t same_answers = 0;  // in which every output has one strongest neuron, and the same in both
    std::string parting_layer;     // the first that differs; empty if none does
    std::string parting_sample;
    std::uint64_t parting_row = 0;
    std::vector<Difference> layers;
    std::size_t ties = 0;  // samples in which a model has no answer
    // With ImportOptions::expected: the samples in which that has an answer, and those in which the integer
    // model gives it.
    std::size_t expected_answers = 0;
    std::size_t same_expected_answers = 0;
  };

  [[nodiscard]] std::string text() const;  // without the warnings
  [[nodiscard]] std::string json() const;

  std::string file;
  double dt = 0;
  int weight_bits = 0;
  bool is_calibrated = false;
  Ports ports;
  std::vector<Layer> layers;
  std::vector<Connection> connections;
  std::optional<Comparison> comparison;
  std::vector<std::string> notes;     // choices that lose nothing
  std::vector<std::string> warnings;  // what may
  std::string tool = {};              // whose arithmetic it has
};

struct Imported {
  // Writes network.toml with its arrays, report.txt and report.json.
  void save(const std::filesystem::path& folder) const;

  Network network;
  Report report;
};

// The network is known to compile. If `progress` stops it, it throws Error.
Imported import_graph(const std::filesystem::path& file, const ImportOptions& options);

struct EvaluateOptions {
  std::string output = {};      // may be empty if there is one
  std::string readout = "sum";  // a neuron's score, from its rows: sum, max or last
  Progress progress = {};
  // Whether to record every layer's spikes, for Measures::activity. By default not on a board.
  std::optional<bool> measures_activity = {};
  // The most samples that run at once. With 0, the device and the data set decide. The results are the same.
  std::size_t batch = 0;
};

// NeuroBench's measures, of the integer network that ran.
struct Measures {
  struct Size {
    std::uint64_t footprint_bytes = 0;
    std::uint64_t weights = 0;       // zeros included
    double connection_sparsity = 0;  // the share of them that are 0
  };

  struct Activity {
    double activation_sparsity = 0;  // the share of the spiking neurons' rows without a spike
    // The rest are means over the samples.
    double dense_operations = 0;
    double effective_macs = 0;
    double effective_acs = 0;
    double rows = 0;
    std::map<std::string, double> spikes;  // by layer
  };

  std::optional<Size> size;
  std::optional<Activity> activity;
  std::string why_absent;  // if either is
};

struct Evaluation {
  RealTensor scores;         // [samples, neurons] in the graph's units; fewer samples if it was stopped
  std::vector<int> answers;  // the first neuron with the highest score
  std::optional<std::size_t> right;  // if there are labels
  std::size_t ties = 0;
  std::uint64_t steps = 0;
  std::vector<std::string> warnings;
  std::vector<int> labels;  // one for each answer, or none
  Measures measures;
  double batch_seconds = 0;  // for which batches kept the device busy, beside the session's own time
};

// Resets the session before each sample, and runs on after it until its last row has reached the output.
Evaluation evaluate(Session& session, const Ports& ports, const DataSets& data,
                    const EvaluateOptions& options = {});

}  // namespace ranvier::nir
