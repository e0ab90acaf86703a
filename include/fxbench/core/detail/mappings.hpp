// The files that a process has mapped into memory, and private pages in place of some.
#pragma once

#include <sys/mman.h>
#include <unistd.h>
#include <boost/core/noncopyable.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include <fxbench/core/detail/file.hpp>
#include <fxbench/core/lazy.hpp>

namespace fxbench::detail {

struct MappedFile {
  std::uintptr_t start = 0;
  std::uintptr_t end = 0;
  off_t offset = 0;
  int protection = 0;
  bool shared = false;  ///< A write to it reaches the file, or another process.
  std::string path{};
};

/// `process` is its name in /proc. Devices, such as a GPU's pinned memory, are left out.
FXBENCH_LAZY std::vector<MappedFile> mapped_files(const std::string& process) {
  std::vector<MappedFile> found;
  std::ifstream maps("/proc/" + process + "/maps");
  for (std::string line; std::getline(maps, line);) {
    MappedFile one{.path = line.substr(std::min(line.find('/'), line.size()))};
    if (one.path.empty() || (one.path.starts_with("/dev/") && !one.path.starts_with("/dev/shm/")))
      continue;
    char dash = 0;
    std::string rights;
    std::istringstream(line) >> std::hex >> one.start >> dash >> one.end >> rights >> one.offset;
    one.protection = (rights.at(0) == 'r' ? PROT_READ : 0) |
                     (rights.at(1) == 'w' ? PROT_WRITE : 0) | (rights.at(2) == 'x' ? PROT_EXEC : 0);
    one.shared = rights.at(3) == 's';
    found.push_back(one);
  }
  return found;
}

/// While it lives, the memory that was added can be written to, and no file or other process sees
/// that. The addresses stay, so every pointer into it does.
class PrivatePages : boost::noncopyable {
 public:
  PrivatePages() = default;
  ~PrivatePages() {
    for (const auto& [place, size, protection, original] : replaced_) {
      if (original == nullptr) {
        ::mprotect(place, size, protection);
      } else {
        ::mremap(original, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, place);
      }
    }
  }

  FXBENCH_LAZY void add(std::uintptr_t address, std::size_t bytes) {
    const auto page = static_cast<std::uintptr_t>(::sysconf(_SC_PAGESIZE));
    for (const MappedFile& mapping : mapped_files("self")) {
      const std::uintptr_t start = std::max(mapping.start, address / page * page);
      const std::uintptr_t end = std::min(mapping.end, (address + bytes + page - 1) / page * page);
      if (start >= end || (!mapping.shared && (mapping.protection & PROT_WRITE) != 0)) continue;
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      Replaced pages{reinterpret_cast<void*>(start), end - start, mapping.protection};
      if (mapping.shared) {
        pages.original = replace_by_copy(pages);
      } else if (::mprotect(pages.place, pages.size, pages.protection | PROT_WRITE) != 0) {
        throw file_error("make a private copy of", mapping.path);
      }
      replaced_.push_back(pages);
    }
  }

 private:
  struct Replaced {
    void* place;
    std::size_t size;
    int protection;
    void* original = nullptr;  ///< A second view of the shared pages.
  };

  static void* replace_by_copy(const Replaced& pages) {
    const auto checked = [](void* result) {
      if (result == MAP_FAILED) throw file_error("make a private copy of", "a mapped file");
      return result;
    };
    void* original = checked(::mremap(pages.place, 0, pages.size, MREMAP_MAYMOVE));
    void* copy = checked(
        ::mmap(nullptr, pages.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    std::memcpy(copy, original, pages.size);
    checked(::mremap(copy, pages.size, pages.size, MREMAP_MAYMOVE | MREMAP_FIXED, pages.place));
    return original;
  }

  std::vector<Replaced> replaced_;
};

}  // namespace fxbench::detail
