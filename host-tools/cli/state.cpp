// The commands that read and write a network's state: that of a board, or that of a checkpoint.
#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <charconv>
#include <thread>

#include "cli/commands.hpp"
#include "cli/interrupts.hpp"
#include "cli/saving.hpp"
#include "cli/tables.hpp"
#include "image/gather.hpp"
#include "session/address.hpp"
#include "session/fields.hpp"
#include "session/pair_changes.hpp"
#include "support/real_tensors.hpp"
#include "support/tensor.hpp"

namespace ranvier::cli {
namespace {

namespace fs = std::filesystem;
using std::uint64_t;

Session emulate(const Options& options, const Image& image, const fs::path& checkpoint) {
  Session session(Device("ref", options.device_options), image);
  if (!checkpoint.empty()) session.restore(Checkpoint::load(checkpoint));
  return session;
}

Session open_state(const Options& options, Progress& progress, Access access = Access::observe) {
  if (!options.network.empty()) return emulate(options, obtain_image(options), options.resume);
  return Session(open_device(options, progress), access);
}

// With no file, standard output is the data's own.
void report(const Options& options, const std::string& text) {
  if (options.out.empty()) return spdlog::info("{}", text);
  fmt::print("{}: {}\n", options.out.string(), text);
}

std::optional<double> as_number(const std::string& text) {
  if (text == "true" || text == "false") return text == "true" ? 1 : 0;
  double number = 0;
  const char* end = text.data() + text.size();
  const std::from_chars_result parsed = std::from_chars(text.data(), end, number);
  return parsed.ec == std::errc{} && parsed.ptr == end ? std::optional(number) : std::nullopt;
}

Tensor as_tensor(double number, bool is_real) {
  const auto where = [] { return "the value"; };
  if (is_real) return Tensor{{}, {}, {convert_number<float>(number, where)}};
  return Tensor{{}, {convert_number<std::int32_t>(number, where)}};
}

TableHints hints_for(const Extents& shape, const Options& options) {
  if (options.as_list) {
    return {.list_columns = {{"post", "postsynaptic", "target", "to"},
                             {"pre", "presynaptic", "source", "from"},
                             {"value", "weight", "weights", "w"}}};
  }
  return TableHints::of_height(options.rows ? options.rows->count : shape.empty() ? 1 : shape[0]);
}

// Text has at most two axes, and a single column of it is read as a list.
template <class T>
void fit_shape(BasicTensor<T>& values, Extents wanted, const std::optional<RowRange>& rows) {
  if (rows && !wanted.empty()) wanted[0] = rows->count;
  const uint64_t lines = wanted.empty() ? 1 : wanted[0];
  if (values.shape.empty() || values.shape.size() > 2 || values.shape[0] != lines) return;
  uint64_t size = 1;
  for (const uint64_t extent : wanted) size *= extent;
  if (element_count(values.shape) == size) values.shape = wanted;
}

// Calls visit(place, before, after) for each word that differs. The place is post and pre, or an element.
template <class Visit>
void for_each_change(const Request& request, bool is_field, const Tensor& before, const Tensor& after,
                     Visit visit) {
  if (request.as_list) {
    return for_each_changed_synapse(before.values, after.values, [&](int post, int pre, int was, int is) {
      visit(std::array{post, pre}, was, is);
    });
  }
  if (after.values.empty()) return;
  const uint64_t each = after.shape.empty() ? 1 : after.values.size() / after.shape[0];
  const uint64_t skipped = request.rows ? request.rows->first * each : 0;
  for (uint64_t i = 0; i < after.values.size(); ++i) {
    if (before.values[i] == after.values[i]) continue;
    const auto narrow = [](uint64_t number) { return static_cast<std::int32_t>(number); };
    const std::array place = is_field ? std::array{narrow((skipped + i) / each), narrow(i % each)}
                                      : std::array{narrow(skipped + i), 0};
    visit(std::span(place).first(is_field ? 2 : 1), before.values[i], after.values[i]);
  }
}

bool is_operators(const Session& session, const Options& options) {
  return resolve(session.metadata(), options.member).operator_field != nullptr;
}

Member describe_on_cores(const Session& session, const Options& options) {
  if (is_operators(session, options))
    refuse("{}: it is an operator's, and not on the cores; read it with get or a probe", options.member);
  return describe(session.metadata(), options.member);
}

// Reals are compared by their bits.
Snapshot read_words(const Session& session, const Request& request) {
  Snapshot found = session.read({request});
  found.values[0] = as_words(std::move(found.values[0]));
  return found;
}

// A field's list of synapses as the image was loaded. Only the rows of the request are fetched from a board.
Tensor read_as_loaded(const Image& image, const Request& request) {
  const Symbol symbol = resolve(image, request.name);
  return at_place(request.name, [&] {
    Excerpt excerpt(image, *symbol.connection, checked_rows(symbol, request.rows));
    excerpt.fetch_loaded_words(image);
    return read_list(image.view(), symbol, excerpt, excerpt.copy_from(excerpt.loaded_words()).data());
  });
}

const char* change_heading(bool is_field) {
  return is_field ? "post,pre,before,after" : "element,before,after";
}

}  // namespace

int get(const Options& options) {
  HeldLog log;
  Progress progress;
  const Session session = open_state(options, progress);
  const Snapshot found = session.read({{options.member, options.rows, options.as_list, options.sources}});
  progress.clear();
  write_array(options.out, found.values[0], options.as_list ? "post,pre,value" : "",
              options.as_list && describe(session.metadata(), options.member).is_real);
  log.release();
  report(options, fmt::format("{} after step {}, of shape {}", options.member, found.step,
                              list_text(found.values[0].shape)));
  return 0;
}

int set(const Options& options) {
  HeldLog log;
  Progress progress;
  if (!options.network.empty() && options.save.empty())
    refuse("with --network, the change is kept only by --save FILE");
  require_savable(options);
  Session session = open_state(options, progress, Access::control);
  const Member member = describe(session.metadata(), options.member);
  if (is_operators(session, options) && options.save.empty())
    refuse("{}: a board does not hold it, so the change is kept only by --save FILE", options.member);
  const std::optional<double> number = as_number(options.values);
  const bool is_key = member.is_key && !options.as_list;
  const auto read_file = [&] {
    const TableHints hints = hints_for(member.shape, options);
    if (!options.as_list || !member.is_real) return read_values(options.values, member.is_real, hints);
    const RealTensor rows = read_array<double>(options.values, hints);
    return at_place(options.values + ": " + options.member, [&] { return real_list_from_doubles(rows); });
  };
  Tensor values;
  RealTensor doubles;
  if (is_key) {
    doubles = number ? RealTensor{{}, {*number}}
                     : read_array<double>(options.values, hints_for(member.shape, options));
  } else {
    values = number ? as_tensor(*number, member.is_real) : read_file();
  }
  const auto write = [&] {
    if (is_key) {
      fit_shape(doubles, member.shape, options.rows);
      return session.set_key(options.member, doubles, options.rows);
    }
    if (options.as_list) return session.set_synapses(options.member, values);
    fit_shape(values, member.shape, options.rows);
    session.set(options.member, values, options.rows);
  };
  require_savable(options, session.steps_done());
  number ? write() : at_place(options.values, write);
  if (!options.save.empty()) save_state(options, session.checkpoint());
  progress.clear();
  log.release();
  fmt::print("{} is set, after step {}\n", options.member, session.steps_done());
  return 0;
}

int save(const Options& options) {
  HeldLog log;
  Progress progress;
  const Checkpoint checkpoint = open_state(options, progress).checkpoint();
  save_state(options, checkpoint);
  progress.clear();
  log.release();
  fmt::print("{}: the state after step {}\n", options.save.string(), checkpoint.steps_done());
  return 0;
}

int dump(const Options& options) {
  HeldLog log;
  Progress progress;
  const Session session = open_state(options, progress);
  const core::ImageView& image = session.metadata().view();
  const core::Connection& connection = find_connection(image, options.member);
  if (connection.addressing == RANVIER_NO_SYNAPSES)
    refuse("the connection {} has no synapses", quote(options.member));
  const auto range_in = [&](const char* option, std::uint32_t group, const std::optional<RowRange>& rows) {
    return at_place(option, [&] { return checked_rows({.shape = {image.groups[group].size}}, rows); });
  };
  const Excerpt excerpt(session.metadata(), connection, range_in("--rows", connection.target, options.rows),
                        {range_in("--pre", connection.source, options.sources)});
  Gather gather;
  gather.add(excerpt.regions());
  session.fetch(gather);
  TextOutput out(options.out);
  progress.clear();
  log.release();

  const bool is_csv = !options.out.empty();
  const auto write_line = [&](const std::vector<std::string>& cells) {
    constexpr std::size_t word_column = 3;
    std::string line;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      line +=
          is_csv ? (i == 0 ? "" : ",") + cells[i]
                 : fmt::format("{:>{}} ", cells[i],
                               i == word_column ? 2 + 16 * core::Packing(connection.synapse_bits).words_each()
                               : i < 2          ? 4
                                                : 8);
    }
    if (!is_csv) line.pop_back();
    out.write(line + '\n');
  };
  std::vector<core::Field> fields;
  std::ranges::copy_if(core::slice(image.fields, connection.fields), std::back_inserter(fields),
                       [&](const core::Field& field) { return is_visible(image, connection, field); });
  std::vector<std::string> heading{"chip", "core", "address", "word", "bit", "post", "pre"};
  std::string layout =
      connection.index_bits == 0 ? "" : fmt::format(", its target's place 0..{}", connection.index_bits - 1);
  for (const core::Field& field : fields) {
    const std::string_view name = image.name(field.name);
    heading.push_back(is_csv ? csv_text(name) : std::string(name));
    if (field.width != 0)
      layout += fmt::format(", {} {}..{}", name, field.offset, field.offset + field.width - 1);
    if (field.shift != 0) layout += fmt::format(" in steps of {}", uint64_t{1} << field.shift);
  }
  if (!is_csv)
    report(options, fmt::format("{} after step {}; a synapse has {} bits{}", options.member, gather.step,
                                connection.synapse_bits, layout));
  write_line(heading);
  excerpt.for_each(gather.words.data(), [&](const Synapse& synapse) {
    const core::Core& core = image.cores[synapse.segment.core];
    const bool is_stored = connection.synapse_bits != 0;
    std::vector cells{std::to_string(core.chip),
                      std::to_string(core.slot),
                      is_stored ? std::to_string(address_in_core(image, connection, synapse)) : "",
                      is_stored ? words_text(connection, gather.words.data(), synapse) : "",
                      is_stored ? std::to_string(synapse.slot.bit) : "",
                      std::to_string(synapse.target),
                      std::to_string(synapse.source)};
    for (const core::Field& field : fields)
      cells.push_back(value_text(field, core::read_field(field, gather.words.data(), synapse.copied)));
    write_line(cells);
  });
  out.commit();
  if (is_csv) report(options, fmt::format("{} after step {}", options.member, gather.step));
  return 0;
}

int diff(const Options& options) {
  HeldLog log;
  Progress progress;
  const Session session = open_state(options, progress);
  const Member member = describe_on_cores(session, options);
  const bool has_array = !std::ranges::all_of(options.sides, Checkpoint::is_checkpoint);
  const Request request{options.member, options.rows, member.is_field && !has_array};
  const auto read = [&](const Session& from) {
    Snapshot found = read_words(from, request);
    return std::pair(fmt::format("step {}", found.step), std::move(found.values[0]));
  };
  const auto read_side = [&](const fs::path& file) {
    if (Checkpoint::is_checkpoint(file)) return read(emulate(options, session.image(), file));
    const Symbol symbol = resolve(session.metadata(), options.member);
    const Extents shape =
        shape_of_rows(symbol, at_place(options.member, [&] { return checked_rows(symbol, options.rows); }));
    Tensor array = read_values(file, member.is_real, hints_for(shape, options));
    fit_shape(array, shape, {});
    if (array.shape != shape) {
      refuse("{}: its shape is {}, and that of {} is {}", file.string(), list_text(array.shape),
             options.member, list_text(shape));
    }
    return std::pair(file.string(), as_words(std::move(array)));
  };
  const auto read_start = [&] {
    if (!member.is_field || !session.metadata().view().saved_state.empty())
      return read(emulate(options, session.image(), {}));
    return std::pair(std::string("step 0"), read_as_loaded(session.metadata(), request));
  };
  const auto [since, before] = options.sides.empty() ? read_start() : read_side(options.sides[0]);
  const auto [until, after] = options.sides.size() < 2 ? read(session) : read_side(options.sides[1]);

  Tensor changes{{0, member.is_field ? 4U : 3U}, {}};
  for_each_change(request, member.is_field, before, after,
                  [&](std::span<const std::int32_t> place, int was, int is) {
                    changes.values.insert(changes.values.end(), place.begin(), place.end());
                    changes.values.insert(changes.values.end(), {was, is});
                    ++changes.shape[0];
                  });
  progress.clear();
  write_array(options.out, member.is_real ? real_list_from_words(changes, 2) : changes,
              change_heading(member.is_field), member.is_real);
  log.release();
  report(options, fmt::format("{} values of {} differ between {} and {}", changes.shape[0], options.member,
                              since, until));
  return 0;
}

int watch(const Options& options) {
  using Clock = std::chrono::steady_clock;
  HeldLog log;
  Progress progress;
  const Session session = open_state(options, progress);
  const Member member = describe_on_cores(session, options);
  const bool is_field = member.is_field;
  const Request request{options.member, options.rows, is_field};
  Snapshot last = read_words(session, request);
  catch_interrupts();
  progress.clear();
  log.release();
  spdlog::info("watching {} from step {}", options.member, last.step);
  TextOutput out({});
  out.write(fmt::format("step,{}\n", change_heading(is_field)));
  for (uint64_t reads = 0; options.count == 0 || reads < options.count; ++reads) {
    if (std::fflush(stdout) != 0) break;
    const Clock::time_point due = Clock::now() + options.period.value_or(Period(100'000));
    while (caught_signal == 0 && Clock::now() < due) {
      std::this_thread::sleep_until(
          std::min<Clock::time_point>(due, Clock::now() + std::chrono::milliseconds(50)));
    }
    if (caught_signal != 0) break;
    Snapshot next = read_words(session, request);
    for_each_change(request, is_field, last.values[0], next.values[0],
                    [&](std::span<const std::int32_t> place, int was, int is) {
                      out.write(fmt::format("{},{},{},{}\n", next.step, fmt::join(place, ","),
                                            value_text(member.is_real, was), value_text(member.is_real, is)));
                    });
    last = std::move(next);
  }
  return 0;
}

}  // namespace ranvier::cli
