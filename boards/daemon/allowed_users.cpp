#include "daemon/allowed_users.hpp"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "support/text.hpp"

namespace ranvier::board {
namespace {

struct Account {
  std::string name;
  gid_t group;
};

std::optional<Account> account_of(uid_t user) {
  passwd entry{};
  passwd* found = nullptr;
  std::vector<char> strings(16 << 10);
  getpwuid_r(user, &entry, strings.data(), strings.size(), &found);
  if (found == nullptr) return std::nullopt;
  return Account{entry.pw_name, entry.pw_gid};
}

std::vector<gid_t> groups_of(const Account& account) {
  std::vector<gid_t> groups;
  int count = 0;
  // getgrouplist fails if the list is too short, and then gives the length that it needs.
  while (getgrouplist(account.name.c_str(), account.group, groups.data(), &count) < 0) groups.resize(count);
  groups.resize(count);
  return groups;
}

id_t as_number(const std::string& text, const char* kind) {
  id_t number = 0;
  const char* end = text.data() + text.size();
  const std::from_chars_result parsed = std::from_chars(text.data(), end, number);
  if (parsed.ec != std::errc{} || parsed.ptr != end)
    refuse("--allow-{0} {1}: this machine has no such {0}", kind, quote(text));
  return number;
}

}  // namespace

AllowedUsers::AllowedUsers(const std::vector<std::string>& users, const std::vector<std::string>& groups)
    : users_{geteuid()} {
  for (const std::string& name : users) {
    const passwd* entry = getpwnam(name.c_str());
    users_.push_back(entry != nullptr ? entry->pw_uid : as_number(name, "user"));
  }
  for (const std::string& name : groups) {
    const group* entry = getgrnam(name.c_str());
    groups_.push_back(entry != nullptr ? entry->gr_gid : as_number(name, "group"));
  }
}

bool AllowedUsers::contains(uid_t user) const {
  if (std::ranges::find(users_, user) != users_.end()) return true;
  const std::optional<Account> account = groups_.empty() ? std::nullopt : account_of(user);
  if (!account) return false;
  const std::vector<gid_t> own = groups_of(*account);
  return std::ranges::find_first_of(own, groups_) != own.end();
}

std::string user_name(uid_t user) {
  const std::optional<Account> account = account_of(user);
  return account ? account->name : std::to_string(user);
}

}  // namespace ranvier::board
