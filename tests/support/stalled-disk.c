// For LD_PRELOAD. While the file $STALL_FILE exists, fdatasync does not return, as on a disk that hangs.
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int fdatasync(int fd) {
  while (access(getenv("STALL_FILE"), F_OK) == 0) usleep(10000);
  return syscall(SYS_fdatasync, fd);
}
