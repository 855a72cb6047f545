// For LD_PRELOAD. Moves the wall clock by $CLOCK_SHIFT_S seconds, and leaves the other clocks alone. While the symbolic
// link $CLOCK_STEP_LINK exists, its target is a further number of seconds, so a test can step a running server's clock.
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static long long step_s(void) {
  char target[32] = {0};
  const char *link = getenv("CLOCK_STEP_LINK");
  return link && readlink(link, target, sizeof target - 1) > 0 ? atoll(target) : 0;
}

int clock_gettime(clockid_t clock, struct timespec *time) {
  int failed = syscall(SYS_clock_gettime, clock, time);
  if (!failed && clock == CLOCK_REALTIME) time->tv_sec += atoll(getenv("CLOCK_SHIFT_S")) + step_s();
  return failed;
}
