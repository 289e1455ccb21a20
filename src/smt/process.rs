//! The transport that runs the `z3` program.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub const STACK_BYTES: usize = 256 << 10;

/// Echoed after each script. No string that z3 prints can contain it on a line of its own, as
/// newlines are escaped.
const END_MARKER: &str = "end-of-reply";

static PROCESS_IDS: Mutex<Vec<u32>> = Mutex::new(Vec::new());

/// Returns the process ids of the running z3 children of this process.
pub fn list_z3_process_ids() -> Vec<u32> {
    lock_process_ids().clone()
}

fn lock_process_ids() -> MutexGuard<'static, Vec<u32>> {
    PROCESS_IDS.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Default)]
struct State {
    child: Option<Child>,
    is_terminated: bool,
}

/// Terminates z3 from another thread.
#[derive(Clone, Default)]
pub struct Handle(Arc<Mutex<State>>);

impl Handle {
    pub fn terminate(&self) {
        let mut state = self.lock_state();
        state.is_terminated = true;
        state.child.as_mut().map(Child::kill);
    }

    fn lock_state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Starts z3, and calls `run_session` with a function that executes a script and returns its
/// output.
pub fn run_transport(
    handle: &Handle,
    run_session: impl FnOnce(&mut dyn FnMut(&str) -> Result<String, String>) -> Result<(), String>,
) -> Result<(), String> {
    let mut child = build_command().spawn().map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => super::Z3_MISSING_MESSAGE.to_owned(),
        _ => format!("could not start z3: {error}"),
    })?;
    let process_id = child.id();
    lock_process_ids().push(process_id);
    let pipes = child.stdin.take().zip(child.stdout.take());
    let is_terminated = {
        let mut state = handle.lock_state();
        state.child = Some(child);
        state.is_terminated
    };
    let result = pipes.filter(|_| !is_terminated).map_or(Ok(()), |(mut input, output)| {
        let mut output = BufReader::new(output);
        run_session(&mut |script| {
            execute_script(&mut input, &mut output, script)
                .map_err(|error| format!("z3 ended early: {error}"))
        })
    });
    handle.terminate();
    // The id is removed before `wait`, after which the system may reuse it.
    lock_process_ids().retain(|&id| id != process_id);
    let child = handle.lock_state().child.take();
    child.map(|mut child| child.wait());
    result
}

fn build_command() -> Command {
    let mut command = Command::new(super::Z3_PATH.get().map_or("z3".as_ref(), PathBuf::as_path));
    command
        .args(["-smt2", "-in"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    // Half of z3's start-up time is page faults in its tables, which huge pages avoid.
    if std::env::var_os("GLIBC_TUNABLES").is_none() {
        command.env("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1");
    }
    // The kernel kills z3 when the thread that spawned it exits, for any reason.
    #[cfg(target_os = "linux")]
    {
        let parent = std::process::id();
        let set_death_signal = move || {
            // SAFETY: two system calls that touch no memory.
            let is_set = unsafe {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) == 0
                    && libc::getppid() as u32 == parent
            };
            if is_set { Ok(()) } else { Err(io::ErrorKind::Other.into()) }
        };
        // SAFETY: `set_death_signal` neither allocates nor locks, so it may run between fork and
        // exec.
        unsafe { std::os::unix::process::CommandExt::pre_exec(&mut command, set_death_signal) };
    }
    command
}

fn execute_script(
    input: &mut impl Write,
    output: &mut BufReader<impl Read>,
    script: &str,
) -> io::Result<String> {
    input.write_all(format!("{script}\n(echo \"{END_MARKER}\")\n").as_bytes())?;
    let mut reply = String::new();
    for line in output.lines() {
        let line = line?;
        if line.trim_end() == END_MARKER {
            return Ok(reply);
        }
        reply.extend([&line, "\n"]);
    }
    Err(io::ErrorKind::UnexpectedEof.into())
}
