// sandbox NUMBER... -- COMMAND...: runs the command, and has the kernel kill it for any other system call.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

#include "steps.h"

int main(int count, char** arguments) {
  static struct sock_filter code[BPF_MAXINSNS] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0)};
  unsigned short length = 1;
  int next = 1;
  for (; next < count && strcmp(arguments[next], "--") != 0; ++next) {
    code[length++] =
        (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, strtoul(arguments[next], NULL, 10), 0, 1);
    code[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
  }
  code[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS);
  EXPECT(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  EXPECT(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){length, code}) == 0);
  return execv(arguments[next + 1], arguments + next + 1);
}
