// Tells files of events from files of rows, and reads each kind of them.
#pragma once

#include <ranvier/events.hpp>

#include "bytes.hpp"

namespace ranvier::nir {

// What settles whether an array or a table holds events or the rows of an input.
struct EventHints {
  std::uint64_t row_size = 0;  // a table of so many columns holds rows, unless it names x, y, t and p
  bool takes_unnamed = true;   // four columns without names are x, y, t and p
  std::string time_unit = {};
};

// A file, and the number in "FILE[N]" if no file has that whole name.
struct RecordingName {
  explicit RecordingName(const std::filesystem::path& given);

  std::filesystem::path file;
  std::optional<std::uint64_t> index;
};

// Nothing if the file may hold rows. The errors of the stream name the file too.
std::optional<EventStream> find_events(const RecordingName& name, const Bytes& bytes,
                                       const EventHints& hints);

EventStream stream_of(Events events);
Events collect(const EventStream& stream);
// Puts `place` before the stream's errors.
EventStream stream_at(const std::string& place, const EventStream& stream);

// The readers of each format. Their errors give the cause alone.
std::optional<EventStream> npy_events(const Bytes& bytes, const EventHints& hints);
std::optional<EventStream> npz_events(const Bytes& bytes, const EventHints& hints);
std::optional<EventStream> table_events(const Bytes& bytes, const EventHints& hints);
// The names by which a table of four columns that is read whole may order them.
std::vector<std::vector<std::string_view>> event_list_columns();
// From [events, 4] of x, y, t and p.
Events from_columns(const RealTensor& table, const std::string& time_unit);
// Five bytes for each: x, y, and then a polarity bit and 23 bits of time, big-endian.
EventStream nmnist_events(const Bytes& bytes);
// AEDAT4, EVT2 or EVT3, which Python packages decode in another process.
EventStream camera_events(const RecordingName& name);
// Sets the Python that runs the cameras' decoders, unless RANVIER_PYTHON names one. By default it is the
// python3 on the PATH.
void set_camera_python(const std::string& program);

}  // namespace ranvier::nir
