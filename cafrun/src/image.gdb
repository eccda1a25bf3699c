# Runs an image at once, and stays at the prompt unless it has ended. gdb exits as the image did, or was about to.

set print thread-events off
# The runtime signals itself to see where it is, and to hold still in error termination.
handle SIG62 SIG63 nostop noprint pass

# For an image that cannot be run.
set $caf_status = 1

# An error here would keep gdb from quitting, so it reads only gdb's own variables.
define hook-quit
  set confirm off
  if $_isvoid($_exitcode) == 0
    set $caf_status = $_exitcode
  end
  if $_isvoid($_exitsignal) == 0
    set $caf_status = 128 + $_exitsignal
  end
  quit $caf_status
end

run
if $_thread
  # The pipe swallows a warning that the frame is in another language.
  pipe with language c -- set $caf_status = 128 + $_siginfo.si_signo | cat >/dev/null
  backtrace
else
  quit
end
