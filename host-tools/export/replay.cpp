#include "export/replay.hpp"

#include <bit>

#include "image/symbols.hpp"
#include "support/text.hpp"

namespace ranvier::c_export {
namespace {

using Words = std::vector<std::int32_t>;

std::vector<Words> records_of(const Recording& recording, bool is_list) {
  const Tensor& data = recording.data;
  const auto real = [&](std::size_t i) { return std::bit_cast<std::int32_t>(data.reals[i]); };
  std::vector<Words> records(recording.records);
  if (records.empty()) return records;
  if (!is_list) {
    const std::size_t count = std::max(data.values.size(), data.reals.size());
    for (std::size_t i = 0; i < count; ++i)
      records[i / (count / records.size())].push_back(data.reals.empty() ? data.values[i] : real(i));
    return records;
  }
  // An entry is its record, post, pre and value. A real value lies apart from the other three.
  const std::size_t columns = data.reals.empty() ? 4 : 3;
  for (std::size_t i = 0; i < data.values.size() / columns; ++i) {
    const std::int32_t* entry = &data.values[i * columns];
    Words& record = records[entry[0]];
    record.insert(record.end(), {entry[1], entry[2], data.reals.empty() ? entry[3] : real(i)});
  }
  return records;
}

}  // namespace

kernels::c::Replay record_replay(Session& session, std::span<const kernels::c::Output> outputs,
                                 std::uint64_t steps, const Inputs& inputs) {
  if (steps > most_self_test_steps)
    refuse("it has {} steps, and the limit is {}", steps, most_self_test_steps);
  const Image& image = session.image();
  std::vector<Probe> probes = image.probes();
  for (const Probe& probe : probes) session.detach(probe.name);
  // The probes are attached under numbers, so that those of the inputs cannot take a user's name.
  for (std::size_t i = 0; i < probes.size(); ++i) {
    probes[i].name = fmt::format("output{}", i);
    if (!outputs[i].is_list) probes[i].form = Probe::Form::array;
    session.attach(probes[i]);
  }
  const core::ImageView& view = image.view();
  for (std::size_t i = 0; i < view.groups.size(); ++i) {
    if (view.groups[i].is_input())
      session.attach({fmt::format("input{}", i), fmt::format("{}.spikes", view.name(view.groups[i].name))});
  }

  Recordings recorded = session.step(steps, inputs);
  kernels::c::Replay replay{.steps = static_cast<std::uint32_t>(steps)};
  for (std::size_t i = 0; i < view.groups.size(); ++i)
    replay.inputs.push_back(std::move(recorded[fmt::format("input{}", i)].data.values));
  for (std::size_t i = 0; i < probes.size(); ++i)
    replay.records.push_back(records_of(recorded[probes[i].name], outputs[i].is_list));
  if (std::ranges::all_of(replay.records, &std::vector<Words>::empty))
    refuse("no probe records anything in its {} steps, so it would compare nothing", steps);
  return replay;
}

}  // namespace ranvier::c_export
