// Finds and opens devices, and manages the images that a board stores.
#pragma once

#include <array>
#include <chrono>
#include <optional>
#include <ranvier/image.hpp>

namespace ranvier {

struct DeviceInfo {
  std::string name;
  std::string description;  // or why it is not available
  std::string profile;
  bool available = true;
};

struct DeviceOptions {
  unsigned threads = 0;                       // of cpu or of an mpi rank; with 0, the device decides
  std::filesystem::path key_file = {};        // of a board on TCP; if empty, RANVIER_KEY_FILE or none
  std::chrono::duration<double> timeout{10};  // how long a board may stay silent, with reconnecting
  std::function<void(std::string_view activity, double fraction)> progress = {};
  std::filesystem::path home = home_folder();
  std::vector<std::filesystem::path> plugin_paths = {};  // for operators, which are loaded with an image
  // Folders or libraries. Drivers are looked for in home/drivers, here, in RANVIER_DRIVER_PATH, and last
  // wherever plugins are.
  std::vector<std::filesystem::path> driver_paths = {};
};

// The emulators, the boards on USB and the devices of outside drivers. A driver that was refused, or that an
// earlier one of its name hides, is listed as not available, with the cause.
std::vector<DeviceInfo> list_devices(const DeviceOptions& options);
std::vector<DeviceInfo> list_devices(const std::filesystem::path& home = home_folder());

// The time from one step to the next of a board that runs on its own. 0 is as fast as it can.
using Period = std::chrono::duration<std::uint64_t, std::micro>;

struct BoardStatus {
  struct Held {
    std::uint64_t map_hash = 0;
    std::uint64_t bytes = 0;
    std::optional<Period> period;  // at which it runs, or will after a boot
  };

  std::optional<Held> loaded;
  std::uint64_t steps_done = 0;
  std::uint64_t missed_deadlines = 0;
  bool is_controlled = false;
  std::array<std::optional<Held>, 2> slots;
  std::optional<int> newest_slot;  // which boots next, if it is whole
  std::optional<int> loaded_slot;
  bool store_is_volatile = false;
  std::optional<std::uint64_t> overflow_step;  // if an overflow stopped it; see Session::overflow
};

struct FlashOptions {
  // Replaces the image of a board that is running on its own, even if that has learnt something.
  bool discard = false;
  // Called between the parts of a flash. If it returns false, the flash fails and the board stays as it was.
  std::function<bool()> go_on = {};
};

// Under mpirun, makes every rank but 0 serve the device "mpi" until rank 0 ends; only there does it return.
// Opening that device does the same, so this is for a program that has other things to do first.
void join_ranks(const std::filesystem::path& home = home_folder());

class Driver;

// An open device, for one Session.
class Device {
 public:
  // "auto" takes a USB board, else CUDA, else the CPU. It never takes an outside driver's device. Any other
  // name never falls back.
  explicit Device(const std::string& name = "auto", const DeviceOptions& options = {});
  Device(Device&&) noexcept;
  Device& operator=(Device&&) noexcept;
  ~Device();

  [[nodiscard]] const DeviceInfo& info() const;
  // What to compile for. A board runs no image of another profile, and an emulator runs any.
  [[nodiscard]] BoardProfile profile() const;
  // Refuses an image that this device would refuse for its profile. A board also refuses here an opcode that
  // it lacks.
  void check_profile(const Image& image) const;
  [[nodiscard]] bool is_board() const;
  // Compiles for this device. On "mpi" each rank wires and holds only its shard. The result is then a
  // metadata image, without synapses, which serves this device's session and no other.
  [[nodiscard]] Image compile(const Network& network);

  // The remaining functions work only on boards.
  [[nodiscard]] BoardStatus status() const;
  // Returns once the board has booted the image from its store and confirmed it. With a period, the board
  // runs it on its own, now and after every boot. Refuses to discard what a board that is running on its own
  // has learnt, unless the image carries a checkpoint of that.
  void flash(const Image& image, std::optional<Period> period = {}, const FlashOptions& options = {});
  void start(Period period);
  void stop();
  // Throws if the board is running on its own. A Session makes the same check before it loads an image.
  void require_stopped() const;

  // For the runtime's own use.
  [[nodiscard]] Driver& driver() const { return *driver_; }
  // Opens the same emulator a second time.
  [[nodiscard]] Device open_again() const;

 private:
  friend class Session;
  std::shared_ptr<Driver> driver_;  // a metadata image has a weak pointer to it
  std::filesystem::path home_;
  std::vector<std::filesystem::path> plugin_paths_;
};

}  // namespace ranvier
