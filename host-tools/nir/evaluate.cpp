// Runs a data set through an imported network, and scores its answers.
#include "evaluate.hpp"

#include <ranvier/batch.hpp>

#include "core/image_view.hpp"
#include "feeder.hpp"
#include "image/operators.hpp"
#include "maps.hpp"
#include "measures.hpp"
#include "support/text.hpp"

namespace ranvier::nir {
namespace {

const Port& port_named(const std::vector<Port>& ports, const std::string& name, const char* kind) {
  if (name.empty() && ports.size() == 1) return ports[0];
  for (const auto member : {&Port::name, &Port::node}) {
    if (const auto found = std::ranges::find(ports, name, member); found != ports.end()) return *found;
  }
  std::vector<std::string> known;
  known.reserve(ports.size());
  for (const Port& port : ports) known.push_back(port.name);
  if (name.empty()) refuse("the network has {} {}s, so name one{}", ports.size(), kind, choices(known));
  refuse("there is no {} {}{}", kind, quote(name), suggestion(name, known));
}

// Takes the output's rows that lie in the slice into `scores`, which stay in the probe's integers.
void add_scores(Values& scores, const Feeder::Slice& slice, const Port& output, std::uint64_t period,
                const std::string& readout) {
  const std::uint64_t size = scores.size();
  const auto recording = slice.recordings.find(output.name);
  if (recording == slice.recordings.end() || recording->second.data.values.size() != slice.steps * size) {
    refuse("the network has no probe {} that records {} values in every step, as its import had",
           quote(output.name), size);
  }
  const bool adds = readout == "sum";
  const bool keeps_largest = readout == "max";
  const std::uint64_t past = std::max(slice.first_step, output.latency) - output.latency;
  for (std::uint64_t row = (past + period - 1) / period; row < slice.rows; ++row) {
    const std::uint64_t step = output.latency + row * period - slice.first_step;
    if (step >= slice.steps) break;
    const std::int32_t* values = &recording->second.data.values[step * size];
    for (std::uint64_t n = 0; n < size; ++n) {
      const double value = values[n];
      scores[n] = adds ? scores[n] + value : keeps_largest && row != 0 ? std::max(scores[n], value) : value;
    }
  }
}

// Whether a sample's result is the same whenever it runs, and whatever ran before it.
bool are_samples_independent(const Image& whole, std::uint64_t period) {
  const core::ImageView& image = whole.view();
  const auto follows_step = [&](const core::Instruction& instruction) {
    return instruction.op == RANVIER_OP_RANDOM || instruction.op == RANVIER_OP_STEP ||
           (instruction.op == RANVIER_OP_CLOCK && period % instruction.imm != 0);
  };
  return whole.operators().nodes.empty() && image.passes.empty() &&
         std::ranges::none_of(image.code, follows_step) &&
         std::ranges::count(image.variables, RANVIER_LEARNT, &core::Variable::role) == 0 &&
         std::ranges::all_of(image.groups,
                             [&](const core::Group& group) { return period % group.every == 0; });
}

class Evaluator {
 public:
  Evaluator(Evaluation& result, Session& session, const Ports& ports, Feeder& feeder,
            const EvaluateOptions& options)
      : result_(result), session_(session), ports_(ports), feeder_(feeder), options_(options) {}

  void run() {
    std::map<std::string, std::int64_t> counted_before = session_.counters();
    try {
      for (std::size_t i = 0; i < feeder_.size() && goes_on(progress_, "evaluating", i, feeder_.size()); ++i)
        add(i);
    } catch (const InputError&) {
      run_waiting();  // a sample that cannot be read costs none of those before it
      throw;
    }
    run_waiting();
    result_.measures = meter_.measures();
    result_.warnings = feeder_.warnings();
    for (const auto& [name, total] : session_.counters()) {
      if (const std::int64_t rise = total - counted_before[name] + counted_in_batches_[name]; rise != 0)
        result_.warnings.push_back(fmt::format("the counter {} rose by {}", quote(name), rise));
    }
  }

 private:
  static constexpr std::uint64_t most_batch_values = 1 << 26;
  static constexpr std::uint64_t most_batch_state = 1 << 28;

  // A batch loads and compiles the image again, which a small data set does not repay.
  [[nodiscard]] std::size_t most_members() const {
    const Image& image = session_.metadata();
    const std::size_t useful = Batch::useful_size(session_.device());
    if (useful == 1 || !are_samples_independent(image, ports_.steps_per_row)) return 1;
    const std::size_t wanted = options_.batch != 0    ? options_.batch
                               : feeder_.size() < 256 ? 1
                                                      : std::max<std::size_t>(useful, 64);
    return std::min<std::uint64_t>(
        {wanted, feeder_.size(), most_batch_state / image.view().state_words() + 1});
  }

  void add(std::size_t sample) {
    std::optional<Feeder::Loaded> loaded;
    if (members_ > 1)
      loaded = feeder_.load(sample, depth_, most_batch_values / (batch_ || !waiting_.empty() ? members_ : 2),
                            progress_);
    if (!loaded) {
      run_waiting();
      Values scores(size_);
      const auto receive = [&](const Feeder::Slice& slice) { take(scores, slice); };
      if (is_stopped_) return;
      if (const auto played = feeder_.stream(session_, sample, depth_, receive, progress_))
        finish(scores, played->rows, played->steps);
      return;
    }
    // The first sample sets the size, with room for later ones that are twice as long.
    if (!batch_ && waiting_.empty())
      members_ = std::clamp<std::uint64_t>(most_batch_values / (2 * loaded->values + 1), 2, members_);
    waiting_.push_back(std::move(*loaded));
    if (waiting_.size() == members_) run_waiting();
  }

  void run_waiting() {
    std::vector<Feeder::Loaded> samples = std::exchange(waiting_, {});
    if (samples.empty() || (samples.size() > 1 && run_together(samples))) return;
    for (const Feeder::Loaded& sample : samples) {
      Values scores(size_);
      feeder_.restart(session_);
      std::uint64_t done = 0;
      session_.stream(sample.steps, sample.inputs,
                      [&, start = session_.steps_done()](const Recordings& recordings) {
                        const std::uint64_t before = std::exchange(done, session_.steps_done() - start);
                        take(scores, {recordings, before, done - before, sample.rows});
                        return true;
                      });
      finish(scores, sample.rows, sample.steps);
    }
  }

  void open_batch() {
    feeder_.restart(session_);
    batch_.emplace(session_.device().open_again(), session_.image(), members_);
    batch_->restore(session_.checkpoint());  // with whatever the caller has set
    for (const Probe& probe : batch_->probes()) batch_->detach(probe.name);
    for (const Probe& probe : session_.probes()) batch_->attach(probe);
  }

  // Returns false, with nothing counted, if the samples must run one by one. That finds the very sample which
  // overflows, and leaves out the steps by which a sample waited for longer ones.
  bool run_together(std::vector<Feeder::Loaded>& samples) {
    const std::uint64_t steps = std::ranges::max_element(samples, {}, &Feeder::Loaded::steps)->steps;
    std::vector<Inputs> inputs(members_);
    std::vector<Values> scores(samples.size(), Values(size_));
    std::map<std::string, std::int64_t> rises;
    bool is_exact = true;
    for (std::size_t i = 0; i < samples.size(); ++i) inputs[i].swap(samples[i].inputs);
    try {
      batch_ ? batch_->reset() : open_batch();
      std::vector<std::map<std::string, std::int64_t>> counted(samples.size());
      for (std::size_t i = 0; i < samples.size(); ++i) counted[i] = batch_->member(i).counters();
      std::uint64_t done = 0;
      const double busy_before = batch_->busy_seconds();
      batch_->stream(steps, inputs,
                     [&, start = batch_->steps_done()](const std::vector<Recordings>& recordings) {
                       const std::uint64_t before = std::exchange(done, batch_->steps_done() - start);
                       for (std::size_t i = 0; i < samples.size(); ++i)
                         take(scores[i], {recordings[i], before, done - before, samples[i].rows});
                       return true;
                     });
      result_.batch_seconds += batch_->busy_seconds() - busy_before;
      for (std::size_t i = 0; i < samples.size(); ++i) {
        for (const auto& [name, total] : batch_->member(i).counters()) {
          rises[name] += total - counted[i][name];
          is_exact = is_exact && (total == counted[i][name] || samples[i].steps == steps);
        }
      }
    } catch (const Error&) {  // such as an overflow, or a GPU without room for the batch
      is_exact = false;
      members_ = 1;
      batch_.reset();
    }
    for (std::size_t i = 0; i < samples.size(); ++i) {
      is_exact ? finish(scores[i], samples[i].rows, samples[i].steps) : inputs[i].swap(samples[i].inputs);
    }
    if (!is_exact) meter_.drop_samples();
    for (const auto& [name, rise] : rises) counted_in_batches_[name] += is_exact ? rise : 0;
    return is_exact;
  }

  void take(Values& scores, const Feeder::Slice& slice) {
    add_scores(scores, slice, output_, ports_.steps_per_row, options_.readout);
    meter_.add(slice);
  }

  void finish(Values& scores, std::uint64_t rows, std::uint64_t steps) {
    meter_.end_sample(rows);
    for (double& score : scores) score /= output_.scale;
    const auto best = std::ranges::max_element(scores);
    result_.answers.push_back(static_cast<int>(best - scores.begin()));
    result_.scores.values.insert(result_.scores.values.end(), scores.begin(), scores.end());
    ++result_.scores.shape[0];
    result_.steps += steps;
    if (std::ranges::count(scores, *best) > 1) ++result_.ties;
    if (!result_.right) return;
    result_.labels.push_back(feeder_.labels()[result_.answers.size() - 1]);
    if (result_.answers.back() == result_.labels.back()) ++*result_.right;
  }

  Evaluation& result_;
  Session& session_;
  const Ports& ports_;
  Feeder& feeder_;
  const EvaluateOptions& options_;
  bool is_stopped_ = false;
  Progress progress_ = [this](std::string_view activity, std::size_t done, std::size_t total) {
    is_stopped_ = is_stopped_ || !goes_on(options_.progress, activity, done, total);
    return !is_stopped_;
  };
  const Port& output_ = ports_.output(options_.output);
  std::uint64_t size_ = size_of(output_.shape);
  Meter meter_{session_, ports_, options_.measures_activity};
  std::uint64_t depth_ = std::max(output_.latency, meter_.depth());
  std::size_t members_ = most_members();
  std::vector<Feeder::Loaded> waiting_;
  std::optional<Batch> batch_;
  std::map<std::string, std::int64_t> counted_in_batches_;
};

}  // namespace

const Port& Ports::input(const std::string& name) const { return port_named(inputs, name, "input"); }
const Port& Ports::output(const std::string& name) const { return port_named(outputs, name, "output"); }

Evaluation evaluate(Session& session, const Ports& ports, const DataSets& data,
                    const EvaluateOptions& options) {
  Evaluation result;
  evaluate_into(result, session, ports, data, options);
  return result;
}

void evaluate_into(Evaluation& result, Session& session, const Ports& ports, const DataSets& data,
                   const EvaluateOptions& options) {
  const std::vector<std::string> readouts{"sum", "max", "last"};
  if (std::ranges::count(readouts, options.readout) == 0)
    refuse("there is no readout {}{}", quote(options.readout), choices(readouts));
  const Port& output = ports.output(options.output);
  const std::uint64_t size = size_of(output.shape);
  Feeder feeder(ports, data);
  const std::vector<int>& labels = feeder.labels();
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (static_cast<std::uint64_t>(labels[i]) < size) continue;
    refuse("sample {} has the label {}, but the output {} has neurons 0..{}", quote(feeder.name(i)),
           labels[i], quote(output.name), size - 1);
  }

  result.scores = {{0, size}, {}};
  if (!labels.empty()) result.right = 0;
  Evaluator(result, session, ports, feeder, options).run();
  if (result.ties != 0) {
    result.warnings.push_back(fmt::format(
        "in {} samples several neurons share the highest score, and the first is the answer", result.ties));
  }
}

}  // namespace ranvier::nir
