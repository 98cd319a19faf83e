// Batch: one session, whose device and records are switched from member to member.
#include "support/batches.h"

#include <algorithm>
#include <ranvier/batch.hpp>
#include <ranvier/overflow.hpp>

#include "image/notes.hpp"
#include "session/reseeding.hpp"
#include "session/running.hpp"

namespace ranvier {

using std::uint32_t;
using std::uint64_t;

class Batch::Members {
 public:
  Members(Device device, Image image, std::size_t count, std::vector<uint64_t> seeds)
      : seeds_(std::move(seeds)), session(open(std::move(device), std::move(image), count)) {
    running.journal.is_kept = false;  // a batch does not go back from an overflow
    uint32_t loaded = 1;
    table_ = running.driver.extension<ranvier_batches>(RANVIER_BATCHES);
    if (table_ != nullptr) running.driver.call(table_->loaded_members, &loaded);
    if (table_ != nullptr && loaded == 1)
      running.driver.call(std::exchange(table_, nullptr)->prepare, 1U, nullptr, uint64_t{0});
    Member first{{.recorders = running.recorders, .event_feeds = make_event_feeds(running.image, count)}};
    if (table_ == nullptr) {
      first.state = plan_variables(running.view);
      for (const uint32_t index : running.journal.learning)
        first.state.add(core::connection_region(running.view, running.view.connections[index]));
      session.fetch(first.state);
    }
    all.assign(count, first);
  }

  // Makes the session's reads and writes reach a member.
  void select(std::size_t member) {
    require_usable();
    if (member >= all.size())
      refuse("the batch has {} members, numbered from 0, so there is no member {}", all.size(), member);
    if (table_ != nullptr) return running.driver.call(table_->select, static_cast<uint32_t>(member));
    if (member == loaded_) return;
    if (loaded_ < all.size()) session.fetch(all[loaded_].state);
    loaded_ = member;
    if (!seeds_.empty()) load_with_seed(seeds_[member]);
    running.write_state(all[member].state, "");
  }

  // `is_blind` says that the change writes the same whatever it finds, so that one write can reach all.
  void change_all(bool is_blind, const std::function<void()>& change) {
    require_usable();
    if (is_blind && table_ != nullptr) {
      running.driver.call(table_->select, RANVIER_ALL_MEMBERS);
      return change();
    }
    for (std::size_t member = 0; member < all.size(); ++member) select(member), change();
  }

  [[nodiscard]] bool share(const std::string& name) const {
    const Symbol symbol = resolve(running.image, name);
    return symbol.variable == nullptr && !running.view.learns(*symbol.connection);
  }

  void change(std::optional<std::size_t> member, const std::string& name,
              const std::function<void()>& write) {
    const bool is_shared = share(name);
    if (member && is_shared)
      refuse("{}: the members of a batch share the synapses that do not learn, so set it for all", name);
    if (!member) return change_all(is_shared, write);
    select(*member);
    write();
  }

  void stream(uint64_t steps, std::span<const Inputs> inputs,
              const std::function<bool(std::vector<Recordings>&)>& receive,
              const std::function<uint64_t()>& limit) {
    require_usable();
    if (!inputs.empty() && inputs.size() != all.size())
      refuse("the batch has {} members, and there are inputs for {}", all.size(), inputs.size());
    if (steps > core::max_steps - done)
      refuse("{} steps are past the limit of {}", steps, core::max_steps - done);
    const uint64_t start = done;
    for_each([&](std::size_t member) {
      at_place(fmt::format("member {}", member), [&] {
        inputs.empty() ? running.bind_inputs({}, start) : running.bind_inputs(inputs[member], start);
      });
    });
    for (bool more = true; more;) {
      uint64_t length = std::min(start + steps - done, limit ? limit() : steps);
      for_each([&](std::size_t) { length = running.slice_length(length, all.size()); });
      std::vector<Recordings> recordings(all.size());
      const auto [overflow, failed] = run_slice(start, length, recordings);
      more = receive(recordings) && done < start + steps;
      if (overflow.step == 0) continue;
      const OverflowReport report = report_overflow(running.view, overflow);
      failure_ = fmt::format("member {}: {}", failed, report.message);
      throw OverflowError(failure_, report.object, overflow.neuron, overflow.step);
    }
  }

  // Calls visit(member) while the session has that member's probes and inputs.
  template <class Visit>
  void for_each(Visit visit) {
    for (std::size_t member = 0; member < all.size(); ++member) {
      struct Lent {
        Session::Running& running;
        Traffic& own;
        ~Lent() { std::swap<Traffic>(running, own); }
      } const lent{running, all[member].traffic};
      std::swap<Traffic>(running, lent.own);
      running.done = done;
      visit(member);
    }
  }

 private:
  struct Member {
    Traffic traffic;
    Gather state = {};  // while a device without batches holds another member
  };

  Session open(Device device, Image image, std::size_t count) const {
    if (count == 0 || count > RANVIER_MOST_MEMBERS)
      refuse("a batch has 1..{} members, and not {}", RANVIER_MOST_MEMBERS, count);
    if (!seeds_.empty() && seeds_.size() != count)
      refuse("the batch has {} members, and there are {} seeds", count, seeds_.size());
    if (!image.operators().nodes.empty()) refuse("a batch takes no network with operators");
    const auto* table = device.driver().extension<ranvier_batches>(RANVIER_BATCHES);
    if (table != nullptr && count > 1) {
      std::vector<uint64_t> streams;
      for (const uint64_t seed : seeds_)
        std::ranges::copy(streams_for(image.view(), seed), std::back_inserter(streams));
      device.driver().call(table->prepare, static_cast<uint32_t>(count), streams.data(),
                           uint64_t{streams.size()});
    }
    return {std::move(device), std::move(image)};
  }

  void require_usable() const {
    if (!failure_.empty()) refuse("the batch has stopped at an overflow, in {}", failure_);
  }

  // A load loses what was written to the shared synapses, so they are carried over.
  void load_with_seed(uint64_t seed) {
    Gather shared;
    for (const core::Connection& connection : running.view.connections) {
      if (connection.words != 0 && !running.view.learns(connection))
        shared.add(core::connection_region(running.view, connection));
    }
    session.fetch(shared);
    Image image = reseeded(running.image, seed);
    running.driver.load(image.bytes());
    seeded_image_ = std::move(image);
    running.write_state(shared, "");
  }

  // Returns the first overflow, if any, and its member. The records then end before its step.
  std::pair<ranvier_overflow, std::size_t> run_slice(uint64_t start, uint64_t steps,
                                                     std::vector<Recordings>& recordings) {
    const auto began = std::chrono::steady_clock::now();
    std::vector<ranvier_run> requests;
    for_each([&](std::size_t) {
      running.begin_slice(start, steps);
      requests.push_back(running.request(steps));
    });
    if (table_ != nullptr && steps != 0) running.driver.call(table_->run, requests.data());
    for (std::size_t member = 0; table_ == nullptr && steps != 0 && member < all.size(); ++member) {
      select(member);
      running.driver.call(&ranvier_driver::run, &requests[member]);
    }
    std::size_t first = 0;
    for (std::size_t member = 0; member < all.size(); ++member) {
      running.busy_seconds += requests[member].seconds;
      running.require_plausible(requests[member].overflow, done, steps);
      if (requests[member].overflow.step - 1 < requests[first].overflow.step - 1) first = member;
    }
    running.pace(steps, std::chrono::steady_clock::now() - began);
    const ranvier_overflow overflow = requests[first].overflow;
    const uint64_t taken = overflow.step != 0 ? overflow.step - 1 - done : steps;
    for_each([&](std::size_t member) {
      if (taken != steps) running.shorten_slice(taken);
      if (std::ranges::any_of(running.recorders, [](const auto& each) { return each.second.needs_read(); }))
        select(member);
      recordings[member] = running.end_slice(session);
    });
    done += taken;
    return {overflow, first};
  }

  std::vector<uint64_t> seeds_;
  std::optional<Image> seeded_image_;       // outlives the device, which reads it
  const ranvier_batches* table_ = nullptr;  // null if the members take turns
  std::size_t loaded_ = SIZE_MAX;           // whose turn it is
  std::string failure_;

 public:
  Session session;
  Session::Running& running = *session.running_;
  std::vector<Member> all;
  uint64_t done = running.done;
};

Batch::Batch(Device device, Image image, std::size_t members, std::vector<uint64_t> seeds)
    : members_(std::make_unique<Members>(std::move(device), std::move(image), members, std::move(seeds))) {}
Batch::Batch(Batch&&) noexcept = default;
Batch& Batch::operator=(Batch&&) noexcept = default;
Batch::~Batch() = default;

void Batch::stream(uint64_t steps, std::span<const Inputs> inputs,
                   const std::function<bool(std::vector<Recordings>&)>& receive,
                   const std::function<uint64_t()>& limit) {
  members_->stream(steps, inputs, receive, limit);
}

std::vector<Recordings> Batch::step(uint64_t steps, std::span<const Inputs> inputs,
                                    const std::function<bool()>& go_on) {
  const uint64_t end = steps_done() + steps;
  members_->running.require_countable(steps);
  std::vector<Recordings> whole(size());
  stream(steps, inputs, [&](std::vector<Recordings>& slices) {
    for (std::size_t i = 0; i < slices.size(); ++i) members_->running.extend(whole[i], slices[i]);
    return !go_on || steps_done() == end || go_on();
  });
  return whole;
}

const Session& Batch::member(std::size_t index) {
  members_->select(index);
  members_->running.done = members_->done;
  return members_->session;
}

void Batch::set(std::optional<std::size_t> member, const std::string& name, const Tensor& values) {
  members_->change(member, name, [&] { members_->session.set(name, values); });
}

void Batch::set_key(std::optional<std::size_t> member, const std::string& name, const RealTensor& values) {
  members_->change(member, name, [&] { members_->session.set_key(name, values); });
}

void Batch::edit(std::size_t member, const std::string& name, const std::function<void(Session&)>& write) {
  members_->change(members_->share(name) ? std::nullopt : std::optional(member), name,
                   [&] { write(members_->session); });
}

void Batch::attach(const Probe& probe) {
  members_->session.attach(probe);
  members_->for_each([&](std::size_t) { members_->session.attach(probe); });
}

void Batch::detach(const std::string& name) {
  members_->session.detach(name);
  members_->for_each([&](std::size_t) { members_->session.detach(name); });
}

void Batch::reset() {
  members_->change_all(members_->running.journal.learning.empty(), [&] { members_->session.reset(); });
}

void Batch::restore(const Checkpoint& checkpoint) {
  members_->change_all(true, [&] { members_->session.restore(checkpoint); });
  members_->done = members_->running.done;
}

std::size_t Batch::size() const { return members_->all.size(); }
std::vector<Probe> Batch::probes() const { return members_->session.probes(); }
const Image& Batch::image() const { return members_->session.metadata(); }
const DeviceInfo& Batch::device() const { return members_->session.device().info(); }
uint64_t Batch::steps_done() const { return members_->done; }
double Batch::busy_seconds() const { return members_->session.busy_seconds(); }

std::size_t Batch::useful_size(const Device& device) {
  uint32_t members = 1;
  if (const auto* table = device.driver().extension<ranvier_batches>(RANVIER_BATCHES))
    device.driver().call(table->useful_members, &members);
  return members;
}

}  // namespace ranvier
