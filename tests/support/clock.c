// For LD_PRELOAD. Moves the wall clock by $CLOCK_SHIFT_S seconds, and leaves the other clocks alone.
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *time) {
  int failed = syscall(SYS_clock_gettime, clock, time);
  if (!failed && clock == CLOCK_REALTIME) time->tv_sec += atoll(getenv("CLOCK_SHIFT_S"));
  return failed;
}
