//! Kills the running solvers if this process ends without doing so, as it does on SIGKILL.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use itertools::Itertools;

/// Reads lines of negated process group ids. At end of file, which the kernel signals however this
/// process ends, it kills the groups of the last line.
const SCRIPT: &str =
    "while read -r line; do groups=$line; done; [ -z \"$groups\" ] || kill -s KILL -- $groups";

/// A shell in its own process group, so that signals for this process's group do not reach it.
pub(super) struct Guardian(Child);

impl Guardian {
    pub fn spawn() -> io::Result<Guardian> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", SCRIPT]).process_group(0);
        shell
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .map(Guardian)
    }

    /// Replaces the process groups to kill.
    pub fn set_process_groups(&mut self, group_ids: impl Iterator<Item = libc::pid_t>) {
        let line = group_ids.map(|id| -id).join(" ") + "\n";
        self.0.stdin.as_mut().map(|pipe| pipe.write_all(line.as_bytes()));
    }
}

impl Drop for Guardian {
    fn drop(&mut self) {
        self.0.wait().ok();
    }
}
