#include "gate/system/file_copy.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "gate/system/descriptor.hpp"
#include "gate/system/interrupt.hpp"

namespace kernel_gate {
namespace {

// FICLONE. Its header clashes with <sys/mount.h> in some versions of glibc.
constexpr unsigned long share_blocks = _IOW(0x94, 9, int);

bool copy_around_holes(int from, int to, off_t size) {
  constexpr off_t chunk_bytes = off_t{16} << 20U;
  for (off_t offset = 0; offset < size;) {
    throw_if_interrupted();
    offset = lseek(from, offset, SEEK_DATA);
    if (offset < 0) return errno == ENXIO && ftruncate(to, size) == 0;
    const off_t length = std::min(lseek(from, offset, SEEK_HOLE) - offset, chunk_bytes);
    if (length <= 0 || lseek(to, offset, SEEK_SET) < 0 ||
        sendfile(to, from, &offset, static_cast<std::size_t>(length)) <= 0)
      return false;
  }
  return true;
}

}  // namespace

bool copy_within(const std::filesystem::path& from, const std::filesystem::path& to, std::uintmax_t& room) {
  const Descriptor source(open(from.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  struct stat status {};
  if (fstat(source.get(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
  const Descriptor copy(open(to.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, status.st_mode & 0777U));
  if (!copy) return false;
  if (ioctl(copy.get(), share_blocks, source.get()) == 0) return true;
  // A file system that compresses, or fetches on demand, counts few blocks for a file without holes.
  const bool has_holes = lseek(source.get(), 0, SEEK_HOLE) < status.st_size;
  const auto needed = static_cast<std::uintmax_t>(has_holes ? status.st_blocks * 512 : status.st_size);
  if (needed <= room && copy_around_holes(source.get(), copy.get(), status.st_size)) {
    room -= needed;
    return true;
  }
  unlink(to.c_str());
  return false;
}

bool are_alike(const std::filesystem::path& one, const std::filesystem::path& other) {
  struct stat first {};
  struct stat second {};
  if (lstat(one.c_str(), &first) != 0 || lstat(other.c_str(), &second) != 0 ||
      first.st_size != second.st_size || ((first.st_mode ^ second.st_mode) & (S_IFMT | S_IXUSR)) != 0)
    return false;
  if (S_ISLNK(first.st_mode)) return read_symlink(one).native() == read_symlink(other).native();
  if (!S_ISREG(first.st_mode)) return false;
  const Descriptor left(open(one.c_str(), O_RDONLY | O_CLOEXEC));
  const Descriptor right(open(other.c_str(), O_RDONLY | O_CLOEXEC));
  constexpr std::size_t compared_at_once = std::size_t{1} << 16U;
  const auto size = static_cast<std::size_t>(first.st_size);
  for (std::size_t offset = 0; offset < size; offset += compared_at_once) {
    throw_if_interrupted();
    const std::size_t length = std::min(compared_at_once, size - offset);
    const std::string bytes = left.read_at(offset, length);
    if (bytes.size() != length || bytes != right.read_at(offset, length)) return false;
  }
  return true;
}

}  // namespace kernel_gate
