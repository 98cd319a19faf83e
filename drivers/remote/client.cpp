#include "remote/client.hpp"

#include <algorithm>

#include "support/fault_text.hpp"

namespace ranvier::remote {
namespace {

using namespace std::chrono_literals;
using std::uint32_t;
using std::uint64_t;
using wire::bytes_of;
using wire::Op;
using wire::Status;

[[noreturn]] void fail_malformed() { throw DeviceError("the board's answer is malformed"); }

// A board's words are not trusted to be printable.
void make_printable(std::span<char> text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c != 0 && (c < 0x20 || c == 0x7f); }, '?');
}

}  // namespace

Client::Client(Connect connect, Clock::duration timeout, Progress progress)
    : channel_(std::move(connect), timeout), progress_(std::move(progress)) {
  status();
}

Client::~Client() {
  channel_.set_timeout(1s);
  try {
    if (!channel_.has_failed()) release();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the lease lapses by itself
  }
}

const Answer& Client::send(const Request& request) {
  const std::scoped_lock lock(channel_mutex_);
  return channel_.call(request);
}

const Answer& Client::call(Op op, wire::Bytes head, wire::Bytes data) {
  const Answer& answer = send({op, generation_, head, data});
  if (answer.status == Status::ok || (op == Op::run && answer.status == Status::overflow)) return answer;
  std::string message(reinterpret_cast<const char*>(answer.body.data()),
                      std::min<std::size_t>(answer.body.size(), 1000));
  make_printable(message);
  if (answer.status == Status::bad_request || answer.status == Status::bad_image) throw InputError(message);
  throw DeviceError(message);
}

void Client::read_into(std::span<std::byte> out, Op op, wire::Bytes request) {
  const Answer& answer = call(op, request);
  if (answer.body.size() != out.size()) fail_malformed();
  std::ranges::copy(answer.body, out.data());
}

const ranvier_board_status& Client::status() {
  const Answer& answer = call(Op::status);
  wire::Bytes body = answer.body;
  const auto found = wire::take<ranvier_board_status>(body);
  if (!found || found->piece_limit < wire::least_fragment_limit) fail_malformed();
  status_ = *found;
  overflow_ = wire::take<ranvier_overflow>(body).value_or(ranvier_overflow{});
  status_generation_ = answer.generation;
  for (const std::span<char> text : {std::span<char>(status_.serial), {status_.kind}, {status_.profile}}) {
    text.back() = 0;
    make_printable(text);
  }
  channel_.set_board_limit(status_.piece_limit);
  return status_;
}

ranvier_capabilities Client::capabilities() {
  const Answer& answer = send({Op::capabilities});
  wire::Bytes body = answer.status == Status::ok ? answer.body : wire::Bytes();
  return wire::take<ranvier_capabilities>(body).value_or(ranvier_capabilities{});
}

// A dead host's lease runs out, and a live one's is renewed. Watching it tells which.
void Client::acquire() {
  if (keeper_.joinable()) return;
  const Clock::time_point give_up = Clock::now() + std::chrono::milliseconds(wire::lease_ms) + 1s;
  for (uint32_t left = wire::lease_ms; send({Op::acquire}).status != Status::ok;
       left = status_.lease_left_ms) {
    if (status().lease_left_ms > left || Clock::now() > give_up) {
      throw DeviceError("another host controls the board; it can be read meanwhile, but not run or changed");
    }
    std::this_thread::sleep_for(100ms);
  }
  keeper_ = std::jthread([this](const std::stop_token& stop) {
    std::mutex asleep;
    std::unique_lock sleeping(asleep);
    while (!std::condition_variable_any().wait_for(sleeping, stop, 500ms,
                                                   [&] { return stop.stop_requested(); })) {
      if (const std::unique_lock idle(channel_mutex_, std::try_to_lock); idle) channel_.nudge();
    }
  });
}

void Client::release() {
  if (!keeper_.joinable()) return;
  keeper_ = {};
  send({Op::release});
}

void Client::upload(wire::Bytes image) {
  acquire();
  call(Op::begin_upload, bytes_of(uint64_t{image.size()}));
  for (uint64_t offset = 0; offset < image.size();) {
    const wire::Bytes part =
        image.subspan(offset, std::min<uint64_t>(channel_.fragment_bytes(), image.size() - offset));
    call(Op::upload, {}, part);
    offset += part.size();
    progress_("uploading", static_cast<double>(offset) / static_cast<double>(image.size()));
  }
}

void Client::adopt(wire::Bytes image, uint64_t generation) {
  if (core::locate_sections(image, image_)) fail_malformed();
  generation_ = generation;
  steps_done_ = status().steps_done;
}

void Client::load(wire::Bytes image) {
  upload(image);
  adopt(image, call(Op::load).generation);
}

void Client::reload(wire::Bytes image) {
  acquire();
  const core::Header held = read_header();
  if (std::ranges::equal(bytes_of(held), image.first(sizeof held))) return adopt(image, status_generation_);
  load(image);
}

void Client::download(uint64_t size) {
  if (size % 8 != 0) fail_malformed();
  downloaded_generation_ = 0;
  const uint64_t most = std::clamp<uint64_t>(
      std::min<uint64_t>(status_.message_room, uint64_t{16} * status_.piece_limit) / 8 * 8, 8, batch_room);
  downloaded_.clear();
  for (wire::ImageRange range; range.offset < size; range.offset += range.bytes) {
    range.bytes = std::min(most, size - range.offset);
    downloaded_.resize((range.offset + range.bytes) / 8);
    read_into(std::as_writable_bytes(std::span(downloaded_)).subspan(range.offset), Op::read_image,
              bytes_of(range));
    progress_("reading the board's image",
              static_cast<double>(range.offset + range.bytes) / static_cast<double>(size));
  }
  core::ImageView checked;
  if (const core::Fault fault = core::verify(std::as_bytes(std::span(downloaded_)), checked)) {
    throw DeviceError("the board's image is damaged: " + fault_text(fault, checked));
  }
  downloaded_generation_ = generation_;
}

wire::Bytes Client::attach(bool to_control) {
  if (to_control) acquire();
  const uint64_t size = status().image_bytes;
  if (size == 0) refuse("the board holds no image; flash one, or run a network on it");
  generation_ = status_generation_;
  if (downloaded_generation_ == 0 || downloaded_generation_ != generation_) download(size);
  const wire::Bytes image = std::as_bytes(std::span(downloaded_));
  adopt(image, generation_);
  return image;
}

// A board that does not know the request keeps nothing.
uint64_t Client::spare_memory() {
  const Answer& answer = send({Op::spare_memory});
  wire::Bytes body = answer.body;
  return answer.status == Status::ok ? wire::take<uint64_t>(body).value_or(0) : 0;
}

void Client::check_slot(uint64_t bytes) const {
  if (bytes > status_.slot_bytes)
    refuse("the image has {} bytes, and a slot of the board's store holds {}", bytes, status_.slot_bytes);
}

void Client::flash(wire::Bytes image, uint64_t period_us) {
  check_slot(image.size());
  upload(image);
  for (wire::StoreProgress stored{0, 1}; stored.done < stored.total;) {
    read_into(std::as_writable_bytes(std::span(&stored, 1)), Op::store, {});
    progress_("storing", static_cast<double>(stored.done) / static_cast<double>(image.size()));
  }
  progress_("booting on trial", 1);
  call(Op::trial);
  call(Op::confirm, bytes_of(period_us));
  // The image is safe now, whatever becomes of the link.
  try {
    release();
  } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch)
  }
}

core::Header Client::read_header() {
  core::Header header;
  if (status().image_bytes == 0) return header;
  const wire::ImageRange range{0, sizeof header};
  const Answer& answer = send({Op::read_image, status_generation_, bytes_of(range)});
  wire::Bytes body = answer.body;
  return answer.status == Status::ok ? wire::take<core::Header>(body).value_or(header) : header;
}

void Client::set_period(uint64_t period_us) {
  acquire();
  call(Op::set_period, bytes_of(period_us));
  release();
}

void Client::control(bool to_control) {
  to_control ? acquire() : release();
  steps_done_ = status().steps_done;
}

std::size_t Client::variable_bytes(uint32_t variable) const {
  if (const core::Fault fault = core::check_variable(image_, variable)) {
    refuse("{}", fault_text(fault, image_));
  }
  return 4 * image_.variables[variable].words();
}

std::size_t Client::synmem_bytes(uint32_t connection) const {
  if (const core::Fault fault = core::check_connection(image_, connection)) {
    refuse("{}", fault_text(fault, image_));
  }
  const uint64_t bytes = 8 * image_.connections[connection].words;
  if (bytes >= status_.message_room) {
    refuse("the connection has {} bytes, and the board's messages hold {}", bytes, status_.message_room);
  }
  return bytes;
}

// Takes as few messages as the board has room for, and gives nothing if it takes a step between two.
std::optional<uint64_t> Client::try_read(std::span<const ranvier_piece> regions, uint64_t* words) {
  std::optional<uint64_t> step;
  while (!regions.empty() || !step) {
    std::size_t count = 0;
    uint64_t bytes = 0;
    for (; count < std::min(regions.size(), wire::most_read_request / sizeof(ranvier_piece)); ++count) {
      const uint64_t more = bytes + 8 * core::region_words(regions[count]);
      if (count != 0 && 8 + more + (count + 1) * sizeof(ranvier_piece) > status_.message_room) break;
      bytes = more;
    }
    wire::Bytes answer = call(Op::read, std::as_bytes(regions.first(count))).body;
    const auto stamp = wire::take<uint64_t>(answer);
    if (!stamp || answer.size() != bytes) fail_malformed();
    if (step && step != stamp) return std::nullopt;
    step = stamp;
    std::ranges::copy(answer, reinterpret_cast<std::byte*>(words));
    words += bytes / 8;
    regions = regions.subspan(count);
  }
  return step;
}

uint64_t Client::read(std::span<const ranvier_piece> regions, uint64_t* words) {
  for (const ranvier_piece& region : regions) {
    if (const core::Fault fault = core::check_region(image_, region)) refuse("{}", fault_text(fault, image_));
  }
  std::optional<uint64_t> step = try_read(regions, words);
  if (!step && !keeper_.joinable()) {
    acquire();  // which pauses a board that runs on its own
    step = try_read(regions, words);
    release();
  }
  if (!step) throw DeviceError("the board took a step in the middle of a read");
  return *step;
}

void Client::seek(uint64_t steps_done) {
  call(Op::seek, bytes_of(steps_done));
  steps_done_ = steps_done;
}

void Client::write_variable(uint32_t variable, const std::int32_t* values) {
  call(Op::write_variable, bytes_of(uint64_t{variable}),
       {reinterpret_cast<const std::byte*>(values), variable_bytes(variable)});
}

void Client::write_synmem(uint32_t connection, const uint64_t* words) {
  call(Op::write_synmem, bytes_of(uint64_t{connection}),
       {reinterpret_cast<const std::byte*>(words), synmem_bytes(connection)});
}

}  // namespace ranvier::remote
