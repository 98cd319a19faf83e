#include "mpi/leader.hpp"

#include "mpi/whole_image.hpp"
#include "support/guard.hpp"

namespace ranvier::mpi {
namespace {

Unpacker opened(const std::string& answer) { return {answer, "an answer is damaged"}; }

// Copies one rank's [width][lanes] into a whole variable's.
void place_lanes(const core::Variable& variable, core::Range lanes, const int32_t* own, int32_t* whole) {
  for (uint64_t element = 0; element < variable.width; ++element)
    std::copy_n(own + element * lanes.count, lanes.count, whole + element * variable.lanes + lanes.first);
}

void set_bit(int32_t* row, uint32_t lane) { row[lane / 32] |= static_cast<int32_t>(1U << lane % 32); }

}  // namespace

Leader::Leader(const std::string& scheme, uint32_t threads, const ranvier_listener& listener)
    : listener_(listener) {
  own_.progress = [&listener](const std::string& activity, double fraction) {
    listener.progress(listener.context, activity.c_str(), fraction);
  };
  BytePacker request;
  request.number(request_version);
  request.array(scheme);
  request.number(threads);
  try {
    Job::current().ask_all(number_, RequestKind::open, request.bytes, listener);
  } catch (...) {
    close();
    throw;
  }
}

Leader::~Leader() { close(); }

// Failures are ignored, since the program may be ending and the other ranks gone.
void Leader::close() noexcept {
  const ErrorSink ignored;
  guarded(ignored.listener, [&] { Job::current().ask_all(number_, RequestKind::close, "", listener_); });
}

void Leader::load(const core::ImageView& whole) {
  own_.whole = &whole;
  BytePacker request;
  request.array(tables_of(whole));
  start(RequestKind::load, request);
}

void Leader::wire(std::string_view recipe) {
  BytePacker request;
  request.array(recipe);
  start(RequestKind::wire, request);
}

void Leader::start(RequestKind how, const BytePacker& request) {
  metadata_.reset();
  uint64_t hash = 0;
  std::vector<std::vector<core::Segment>> segments;
  for (const auto& [rank, answer] : Job::current().ask_all(number_, how, request.bytes, listener_)) {
    Unpacker parts = opened(answer);
    hash = 31 * hash + parts.number();
    segments.push_back(parts.array<core::Segment>());
  }
  metadata_ = std::make_unique<MetadataImage>(own_.tables, partition(), segments, hash);
}

std::map<uint32_t, std::string> Leader::ask(RequestKind what, const Messages& messages) {
  Job::Requests requests;
  for (const auto& [rank, message] : messages) requests[rank] = message.bytes;
  return Job::current().ask(number_, what, requests, listener_);
}

core::Outcome Leader::run(const core::Slice& slice) {
  const core::ImageView& image = metadata_->image;
  BytePacker request;
  request.number(slice.steps_done);
  request.number(slice.steps);
  request.array(slice.taps);
  request.array(slice.feeds);
  for (const ranvier_feed& feed : slice.feeds)
    request.array(std::span(feed.values, uint64_t{feed.rows} * image.groups[feed.group].size));
  const auto answers = Job::current().ask_all(number_, RequestKind::run, request.bytes, listener_);

  for (const ranvier_tap& tap : slice.taps) std::fill_n(tap.rows, core::tap_words(image, slice, tap), 0);
  uint64_t nanoseconds = 0;
  ranvier_overflow overflow{};
  for (const auto& [rank, answer] : answers) {
    Unpacker parts = opened(answer);
    nanoseconds = std::max(nanoseconds, parts.number());
    overflow = core::first_of(overflow, parts.array<ranvier_overflow>().at(0));
    place_spikes(slice, parts.array<TappedSpike>());
    for (const ranvier_tap& tap : slice.taps) place_records(tap, rank, parts.array<int32_t>());
  }
  return {static_cast<double>(nanoseconds) / 1e9, slice.steps, overflow};
}

void Leader::place_spikes(const core::Slice& slice, const std::vector<TappedSpike>& fired) const {
  for (const ranvier_tap& tap : slice.taps) {
    const uint32_t group = partition().population_firing(tap.variable);
    if (group == core::none) continue;
    const uint64_t length = core::row_words(metadata_->image.variables[tap.variable], tap);
    for (const auto& [offset, spike] : fired) {
      const uint64_t step = slice.steps_done + offset + 1;
      if (spike.group != group || step % tap.every != 0) continue;
      int32_t* row = tap.rows + (step / tap.every - slice.steps_done / tap.every - 1) * length;
      if (tap.as_bits != 0) set_bit(row, spike.neuron);
      if (tap.as_bits == 0) row[spike.neuron] = spike.payload;
    }
  }
}

void Leader::place_records(const ranvier_tap& tap, uint32_t rank, std::span<const int32_t> records) const {
  const core::Variable& variable = metadata_->image.variables[tap.variable];
  const core::Range lanes = partition().reported_lanes(tap.variable, rank);
  for (int32_t* row = tap.rows; !records.empty(); row += core::row_words(variable, tap)) {
    if (tap.as_bits == 0) place_lanes(variable, lanes, records.data(), row);
    for (uint32_t i = 0; tap.as_bits != 0 && i < lanes.count; ++i) {
      if (records[i] != 0) set_bit(row, lanes.first + i);
    }
    records = records.subspan(uint64_t{variable.width} * lanes.count);
  }
}

void Leader::seek(uint64_t steps_done) {
  BytePacker request;
  request.number(steps_done);
  Job::current().ask_all(number_, RequestKind::seek, request.bytes, listener_);
}

void Leader::read(std::span<const ranvier_piece> pieces, uint64_t* words) {
  std::map<uint32_t, std::vector<ranvier_piece>> wanted;
  std::map<uint32_t, std::vector<uint64_t*>> places;
  for (const ranvier_piece& piece : pieces) {
    if (piece.kind == RANVIER_VARIABLE_PIECE) {
      words[core::region_words(piece) - 1] = 0;
      for (uint32_t rank = 0; rank < partition().ranks(); ++rank) {
        if (partition().reported_lanes(piece.index, rank).count == 0) continue;
        wanted[rank].push_back(piece);
        places[rank].push_back(words);
      }
    } else {
      for (const core::Segment& segment : metadata_->segments_of(piece.index)) {
        const uint64_t first = std::max(piece.first, segment.first_word);
        const uint64_t end = std::min(piece.first + piece.count, segment.first_word + segment.words);
        if (first >= end) continue;
        wanted[metadata_->rank_of(segment)].push_back(
            {piece.kind, piece.index, first - segment.first_word, end - first});
        places[metadata_->rank_of(segment)].push_back(words + (first - piece.first));
      }
    }
    words += core::region_words(piece);
  }
  Messages messages;
  for (const auto& [rank, own] : wanted) messages[rank].array(own);
  for (const auto& [rank, answer] : ask(RequestKind::read, messages)) {
    Unpacker parts = opened(answer);
    for (std::size_t i = 0; i < wanted[rank].size(); ++i) {
      const ranvier_piece& piece = wanted[rank][i];
      if (piece.kind != RANVIER_VARIABLE_PIECE) {
        std::ranges::copy(parts.array<uint64_t>(), places[rank][i]);
        continue;
      }
      place_lanes(metadata_->image.variables[piece.index], partition().reported_lanes(piece.index, rank),
                  parts.array<int32_t>().data(), reinterpret_cast<int32_t*>(places[rank][i]));
    }
  }
}

void Leader::write_variable(uint32_t variable, const int32_t* values) {
  const core::Variable& record = metadata_->image.variables[variable];
  Messages messages;
  for (uint32_t rank = 0; rank < partition().ranks(); ++rank) {
    const core::Range lanes = partition().held_lanes(variable, rank);
    if (lanes.count == 0) continue;
    std::vector<int32_t> own;
    for (uint64_t element = 0; element < record.width; ++element)
      std::copy_n(values + element * record.lanes + lanes.first, lanes.count, std::back_inserter(own));
    messages[rank].number(variable);
    messages[rank].array(own);
  }
  ask(RequestKind::write_variable, messages);
}

// One rank is asked at a time, so that only one segment's words are held twice.
void Leader::write_ranges(uint32_t connection, std::span<const core::WordRange> ranges,
                          const uint64_t* words) {
  const bool is_kernel = metadata_->image.connections[connection].addressing == RANVIER_SHARED_KERNEL;
  for (const core::Segment& segment : metadata_->segments_of(connection)) {
    const uint64_t start = is_kernel ? 0 : segment.first_word;
    std::vector<core::WordRange> own;
    for (auto range = std::ranges::upper_bound(ranges, start, {}, &core::WordRange::end);
         range != ranges.end() && range->first < start + segment.words; ++range) {
      const uint64_t first = std::max(range->first, start);
      own.push_back({first - start, std::min(range->end(), start + segment.words) - first});
    }
    const uint64_t count = core::total_words(own);
    if (count == 0) continue;
    Messages messages;
    BytePacker& message = messages[metadata_->rank_of(segment)];
    message.number(connection);
    message.array(own);
    message.array(std::span(words, count));
    ask(RequestKind::write_ranges, messages);
    if (!is_kernel) words += count;
  }
}

std::vector<core::Axon> Leader::find_rows(uint32_t connection, const core::Segment& segment,
                                          std::span<const core::Submatrix> parts) {
  const core::Range neurons = metadata_->image.cores[segment.core].neurons;
  std::vector<core::Submatrix> own;
  for (const auto& [sources, targets] : parts) {
    const uint32_t first = std::max(targets.first, neurons.first);
    const uint32_t end = std::min(targets.end(), neurons.end());
    if (first < end) own.push_back({sources, {first - neurons.first, end - first}});
  }
  Messages messages;
  BytePacker& message = messages[metadata_->rank_of(segment)];
  message.number(connection);
  message.array(own);
  auto found = opened(ask(RequestKind::find_rows, messages).begin()->second).array<core::Axon>();
  for (core::Axon& axon : found) axon.first_word += segment.first_word;
  return found;
}

}  // namespace ranvier::mpi
