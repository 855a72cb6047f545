// For LD_PRELOAD. While the file $FAULT_FILE exists, reads, writes and syncs fail with EIO on each file whose path has
// the text in it. If the text ends with a space and a number n, only the nth large read fails.
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int fails(int fd, int is_large_read) {
  static int large_reads;
  char text[64] = "", link[64], path[512] = "";
  int nth = 0;
  FILE *file = fopen(getenv("FAULT_FILE"), "r");
  if (!file) return 0;
  int fields = fscanf(file, "%63s %d", text, &nth);
  fclose(file);
  snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
  if (fields < 1 || readlink(link, path, sizeof path - 1) < 0 || !strstr(path, text)) return 0;
  if (nth && !(is_large_read && __sync_add_and_fetch(&large_reads, 1) == nth)) return 0;
  if (nth) fputs("[failed one read]\n", stderr);
  errno = EIO;
  return 1;
}

ssize_t pread64(int fd, void *buffer, size_t length, off64_t offset) {
  return fails(fd, length > 100000) ? -1 : syscall(SYS_pread64, fd, buffer, length, offset);
}

ssize_t pwrite64(int fd, const void *buffer, size_t length, off64_t offset) {
  return fails(fd, 0) ? -1 : syscall(SYS_pwrite64, fd, buffer, length, offset);
}

int fdatasync(int fd) { return fails(fd, 0) ? -1 : syscall(SYS_fdatasync, fd); }
